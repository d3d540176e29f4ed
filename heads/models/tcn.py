"""A multi-stage temporal convolutional network, after Abu Farha and Gall (2019), made causal."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from heads.models.base import with_past
from heads.models.long import LongHead

WIDTHS, LAYERS = (64, 32), 6


class Dilated(nn.Module):
    """A convolution over each row and the one `look_back` before it, then one over channels."""

    def __init__(self, width: int, look_back: int) -> None:
        super().__init__()
        self.look_back = look_back
        self.taps, self.mix = nn.Linear(2 * width, width), nn.Linear(width, width)

    def forward(self, x: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        led, state = with_past(x, state, self.look_back)
        return self.mix(F.gelu(self.taps(torch.cat([x, led[:, : x.shape[1]]], dim=-1)))), state


class TCNHead(LongHead):
    def __init__(self, **shape: Any) -> None:
        super().__init__(lambda n: (Dilated(n, 2**k) for k in range(LAYERS)), WIDTHS, **shape)
