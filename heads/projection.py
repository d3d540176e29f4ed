"""Normalising rows and cutting them to a width that trains in seconds."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from heads.features import Features

COMPONENTS = 256
SAMPLED_ROWS = 6000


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
    """Standardise, then keep the leading principal components."""
    passes = [(video, view) for video in videos for view in features.views]
    each = -(-SAMPLED_ROWS // len(passes))
    rows = (features.read(*found) for found in passes)
    sample = torch.cat([r[torch.randperm(len(r))[:each]] for r in rows])
    mean, std = sample.mean(0), sample.std(0, correction=0)
    scale = 1 / (std + 0.1 * std.mean() + 1e-12)  # a feature that hardly varies is not blown up
    sample = (sample - mean) * scale
    _, _, axes = torch.svd_lowrank(sample, q=min(COMPONENTS, *sample.shape), niter=1)
    weight = axes.T * scale / ((sample @ axes).std(correction=0) + 1e-12)
    return Projection(weight, -weight @ mean)
