"""The head of Men et al. (2024): one multi-head attention layer, then a classifier."""

from torch import nn

from heads.models.base import Head
from heads.models.layers import Apply, Positions, SelfAttention, row_embedding

WIDTH, ATTENTION_HEADS = 128, 4


class AttentionHead(Head):
    def __init__(self, **shape: int) -> None:
        super().__init__(**shape)
        self.embed = row_embedding(self.feature_dim, WIDTH)
        self.classify = nn.Sequential(
            Positions(self.window, WIDTH),
            SelfAttention(WIDTH, ATTENTION_HEADS),
            Apply(lambda attended: attended.mean(1)),
            nn.Linear(WIDTH, self.num_gestures),
        )
