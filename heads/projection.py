"""Normalising rows and cutting them to a width that trains in seconds."""

from collections.abc import Sequence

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


def fit_projection(features: Features, videos: Sequence[str]) -> Projection:
    """Standardise, then keep the directions in which rows vary most within a video.

    What differs only between videos or views says more of the scene than of the gesture.
    """
    passes = [(video, view) for video in videos for view in features.views]
    each = -(-SAMPLED_ROWS // len(passes))
    means, samples = [], []
    for rows in (features.read(*found) for found in passes):
        means.append(rows.mean(0))
        samples.append(rows[torch.randperm(len(rows))[:each]] - means[-1])
    sample = torch.cat(samples)
    std = sample.std(0, correction=0)
    scale = 1 / (std + 0.1 * std.mean() + EPSILON)  # a feature that hardly varies is not blown up
    sample *= scale
    _, _, axes = torch.svd_lowrank(sample, q=min(COMPONENTS, *sample.shape), niter=1)
    weight = axes.T * scale / ((sample @ axes).std(correction=0) + EPSILON)
    return Projection(weight, -weight @ torch.stack(means).mean(0))


class RunningMean:
    """The mean of a video's rows up to each one."""

    def __init__(self) -> None:
        self._mean: Tensor | float = 0.0
        self._count = 0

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
