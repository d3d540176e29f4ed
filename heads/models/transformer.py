"""The long-term module of Gazis et al. (2022): three transformer blocks, flatten, classify."""

from torch import Tensor, nn

from heads.models.base import Head
from heads.models.layers import Positions, SelfAttention, row_embedding

WIDTH, ATTENTION_HEADS, BLOCKS = 64, 2, 3


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attend, self.norm1 = SelfAttention(width, ATTENTION_HEADS), nn.LayerNorm(width)
        self.dense, self.norm2 = nn.Linear(width, width), nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm1(x + self.attend(x))
        out: Tensor = self.norm2(x + self.dense(x).relu())
        return out


class TransformerHead(Head):
    def __init__(self, **shape: int) -> None:
        super().__init__(**shape)
        self.embed = row_embedding(self.feature_dim, WIDTH)
        self.classify = nn.Sequential(
            Positions(self.window, WIDTH),
            *(Block(WIDTH) for _ in range(BLOCKS)),
            nn.Flatten(),
            nn.Linear(self.window * WIDTH, 2 * WIDTH),
            nn.ReLU(),
            nn.Linear(2 * WIDTH, self.num_gestures),
        )
