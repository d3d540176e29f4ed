"""The long-term module of Gazis et al. (2022): three transformer blocks, flatten, classify."""

from typing import Any

from torch import Tensor, nn

from heads.models.layers import Positions, SelfAttention
from heads.models.window import SpanHead

WIDTH, BLOCKS, DENSE = 64, 3, 128


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attend, self.norm1 = SelfAttention(width), nn.LayerNorm(width)
        self.dense, self.norm2 = nn.Linear(width, width), nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm1(x + self.attend(x))
        out: Tensor = self.norm2(x + self.dense(x).relu())
        return out


class TransformerHead(SpanHead):
    def __init__(self, **shape: Any) -> None:
        super().__init__(**shape)
        self.embed, width = self.narrowed(WIDTH)
        self.classify = nn.Sequential(
            self.spans(),
            Positions(self.span_count, width),
            *(Block(width) for _ in range(BLOCKS)),
            nn.Flatten(),
            nn.Linear(self.span_count * width, DENSE),
            nn.ReLU(),
            nn.Linear(DENSE, self.num_gestures),
        )
