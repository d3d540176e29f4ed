"""Parts that heads share."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn


class SelfAttention(nn.Module):
    """Multi-head attention, written out: for so few rows that is faster than the fused kernels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = math.gcd(width, min(max(width // 32, 1), 8))  # up to 8, none narrower than 32
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.project(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        weights = torch.softmax(query @ key.mT / query.shape[-1] ** 0.5, dim=-1)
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
