"""Parts that heads share."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn


def short_softmax(x: Tensor) -> Tensor:
    """Along the last dimension. If that is short, a CPU is several times faster along the first."""
    return x.movedim(-1, 0).softmax(0).movedim(0, -1).contiguous()


class SelfAttention(nn.Module):
    """Multi-head attention, written out: for so few rows that is faster than the fused kernels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = math.gcd(width, min(max(width // 32, 1), 8))  # up to 8, none narrower than 32
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = (
            self.project(x).unflatten(2, (3, self.heads, -1)).transpose(1, 3).unbind(2)
        )
        weights = short_softmax(query @ key.mT / query.shape[-1] ** 0.5)
        merged: Tensor = self.merge((weights @ value).transpose(1, 2).flatten(2))
        return merged


class Positions(nn.Module):
    """Adds a learned encoding of each place in the window."""

    def __init__(self, window: int, width: int) -> None:
        super().__init__()
        self.encoding = nn.Parameter(0.2 * torch.randn(window, width))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.encoding


class Apply(nn.Module):
    """A function with no weights, as a layer."""

    def __init__(self, function: Callable[[Any], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Any) -> Tensor:
        return self.function(x)
