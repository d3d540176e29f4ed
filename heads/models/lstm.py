"""The baseline of Gazis et al. (2022): an LSTM of 64 units, started afresh on each clip."""

from typing import Any

from torch import nn

from heads.models.layers import Apply
from heads.models.window import SpanHead

WIDTH, UNITS = 128, 64


class LSTMHead(SpanHead):
    def __init__(self, **shape: Any) -> None:
        super().__init__(**shape)
        self.embed, width = self.narrowed(WIDTH)
        self.classify = nn.Sequential(
            self.spans(),
            nn.LSTM(width, UNITS, batch_first=True),
            Apply(lambda result: result[0][:, -1]),
            nn.Linear(UNITS, self.num_gestures),
        )
