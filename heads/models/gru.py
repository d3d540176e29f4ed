"""A gated recurrent unit that runs along the whole video."""

from typing import Any

from torch import nn

from heads.models.long import LongHead

WIDTH = 64


class Recurrent(nn.GRU):
    look_back = None

    def __init__(self, width: int) -> None:
        super().__init__(width, width, batch_first=True)


class GRUHead(LongHead):
    def __init__(self, **shape: Any) -> None:
        super().__init__(lambda width: [Recurrent(width)], [WIDTH], **shape)
