"""Parts that heads share."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

FEW = 32  # rows times heads


class SelfAttention(nn.Module):
    """Multi-head attention, written out: for so few rows that is faster than the fused kernels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = math.gcd(width, min(max(width // 32, 1), 8))  # up to 8, none narrower than 32
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        attend = self._together if x.shape[1] * self.heads <= FEW else self._apart
        merged: Tensor = self.merge(attend(x))
        return merged

    def _apart(self, x: Tensor) -> Tensor:
        query, key, value = self.project(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        weights = torch.softmax(query @ key.mT / query.shape[-1] ** 0.5, dim=-1)
        attended: Tensor = (weights @ value).transpose(1, 2).flatten(2)
        return attended

    def _together(self, x: Tensor) -> Tensor:
        """The same with no copies: all heads attend in one product, and a mask keeps them apart."""
        layers = zip(self.project.weight.chunk(3), self.project.bias.chunk(3), strict=True)
        shape = len(x), x.shape[1] * self.heads, x.shape[2] // self.heads
        query, key, value = (F.linear(x, *layer).reshape(shape) for layer in layers)
        mask = torch.eye(self.heads, device=x.device).log().repeat(x.shape[1], x.shape[1])
        scores = torch.baddbmm(mask.to(query.dtype), query, key.mT, alpha=shape[2] ** -0.5)
        return (scores.softmax(-1) @ value).view(x.shape)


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
