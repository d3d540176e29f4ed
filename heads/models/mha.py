"""The head of Men et al. (2024): one multi-head attention layer, then a classifier."""

from typing import Any

from torch import nn

from heads.models.layers import Apply, Positions, SelfAttention
from heads.models.window import SpanHead

WIDTH = 128


class AttentionHead(SpanHead):
    def __init__(self, **shape: Any) -> None:
        super().__init__(**shape)
        self.embed, width = self.narrowed(WIDTH)
        self.classify = nn.Sequential(
            self.spans(),
            Positions(self.span_count, width),
            SelfAttention(width),
            Apply(lambda attended: attended.mean(1)),
            nn.Linear(width, self.num_gestures),
        )
