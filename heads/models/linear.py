"""The baselines' head in Men et al. (2024): average over time, then classify."""

from typing import Any

from torch import nn

from heads.models.layers import Apply
from heads.models.window import WindowHead


class LinearHead(WindowHead):
    def __init__(self, **shape: Any) -> None:
        super().__init__(**shape)
        self.embed = nn.Linear(self.feature_dim, self.num_gestures)
        self.classify = Apply(lambda windows: windows.mean(1))
