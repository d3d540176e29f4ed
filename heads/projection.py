"""Normalising rows and cutting them to a width that trains in seconds."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor, nn

from heads.features import Features

COMPONENTS = 128
SAMPLED_ROWS = 6000
EPSILON = 1e-6


class Projection(nn.Module):
    """A fixed affine map, fitted without labels on a fold's training videos."""

    weight: Tensor
    bias: Tensor

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", weight.contiguous())
        self.register_buffer("bias", bias)

    def forward(self, rows: Tensor) -> Tensor:
        return nn.functional.linear(rows, self.weight, self.bias)


def fit_projection(
    features: Features, spans: Sequence[tuple[str, range]], random: np.random.Generator
) -> Projection:
    """Standardise, then keep the directions in which rows vary most within a video.

    What differs only between videos or views says more of the scene than of the gesture.
    """
    each = -(-SAMPLED_ROWS // (len(spans) * len(features.views)))
    count = sum(min(each, len(rows)) for _, rows in spans) * len(features.views)
    sample = torch.empty(count, features.width, device=features.device)
    mean, squares, filled = torch.zeros_like(sample[0]), torch.zeros_like(sample[0]), 0
    for (video, rows), view in product(spans, features.views):
        is_taken = torch.from_numpy(random.permutation(len(rows)) < each).split(features.block_rows)
        first, own_mean = filled, torch.zeros_like(mean)
        for block, taken in zip(features.blocks(video, view, rows), is_taken, strict=True):
            own_mean += block.sum(0) / len(rows)
            sample[filled : (filled := filled + int(taken.sum()))] = block[taken]
        squares += sample[first:filled].sub_(own_mean).square().sum(0)
        mean += own_mean / (len(spans) * len(features.views))
    std = (squares / count).sqrt()
    scale = 1 / (std + 0.1 * std.mean() + EPSILON)  # a feature that hardly varies is not blown up
    axes, spread = _main_axes(sample.mul_(scale), random)
    weight = axes * scale / (spread + EPSILON)
    return Projection(weight, -weight @ mean)


def _main_axes(sample: Tensor, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """The axes (components, width), and the sample's spread along them.

    This is `torch.svd_lowrank`, which would draw on the random state that all threads share.
    """
    shape = len(sample), min(COMPONENTS, *sample.shape)
    basis = torch.from_numpy(random.standard_normal(shape, np.float32)).to(sample.device)
    for matrix in (sample.T, sample, sample.T):
        basis = torch.linalg.qr(matrix @ basis).Q
    reduced = sample @ basis
    return torch.linalg.svd(reduced, full_matrices=False).Vh @ basis.T, reduced.std(correction=0)


class RunningMean:
    """The mean of a video's rows up to each one."""

    def __init__(self, mean: Tensor | float = 0.0, count: int = 0) -> None:
        """It starts after `count` rows, which have this `mean`."""
        self._mean, self._count = mean, count

    def __call__(self, rows: Tensor) -> Tensor:
        """Takes the next rows (..., T, width)."""
        counts = self._count + 1 + torch.arange(rows.shape[-2], device=rows.device)
        # On CUDA a running sum has no fixed order, and a seed must give the same run again.
        sums = (rows - self._mean).cpu().cumsum(-2).to(rows.device)
        means = self._mean + sums / counts[:, None]
        self._mean, self._count = means[..., -1:, :], self._count + rows.shape[-2]
        return means


def beside_change(rows: Tensor, means: Tensor) -> Tensor:
    """Each row beside its difference from a mean, which is free of the video's own look."""
    return torch.cat([rows, rows - means], dim=-1)
