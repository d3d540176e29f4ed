"""A causal transformer, in which each row attends to a long window of those before it."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from heads.models.long import LongHead

WIDTH, BLOCKS, HEADS, WINDOW = 64, 2, 4, 64
QUERIES = 256  # rows that attend at once, so that memory grows with the video and not its square


class Block(nn.Module):
    """Each head discounts distant rows at its own rate, so no row needs a position."""

    look_back = WINDOW

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Sequential(nn.Linear(2 * width, width), nn.GELU(), nn.Linear(width, width))

    def forward(self, x: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor | None]:
        projected = self.project(x).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = []
        for part in projected.split(QUERIES, dim=3):
            known = part[1:] if state is None else torch.cat([state, part[1:]], dim=3)
            bias = _bias(part.shape[3], known.shape[3], x.device).to(x.dtype)
            attended.append(F.scaled_dot_product_attention(part[0], known[0], known[1], bias))
            state = known[:, :, :, -WINDOW:]
        found = torch.cat(attended, dim=2).transpose(1, 2).flatten(2)
        return self.merge(torch.cat([x, found], dim=-1)), state


def _bias(queries: int, keys: int, device: torch.device) -> Tensor:
    """(1, heads, queries, keys), where the queries are the last of the keys."""
    places = torch.arange(keys, device=device)
    ages = places[-queries:, None] - places
    rates = 4.0 ** -torch.arange(HEADS, device=device)
    return (-rates[None, :, None, None] * ages).masked_fill(
        (ages < 0) | (ages > WINDOW), -torch.inf
    )


class LongTransformerHead(LongHead):
    def __init__(self, **shape: Any) -> None:
        super().__init__(lambda width: (Block(width) for _ in range(BLOCKS)), [WIDTH], **shape)
