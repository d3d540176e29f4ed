"""The head of Men et al. (2024): one multi-head attention layer, then a classifier."""

from typing import Any

from torch import nn

from heads.models.base import Head
from heads.models.layers import Apply, Positions, SelfAttention

WIDTH = 128


class AttentionHead(Head):
    def __init__(self, **shape: Any) -> None:
        super().__init__(**shape)
        self.embed, width = self.narrowed(WIDTH)
        self.classify = nn.Sequential(
            Positions(self.window, width),
            SelfAttention(width),
            Apply(lambda attended: attended.mean(1)),
            nn.Linear(width, self.num_gestures),
        )
