"""What every head offers."""

from typing import Any

import torch
from torch import Tensor, nn


class Head(nn.Module):
    """Gives each row a logit for each gesture.

    `look_back` and `look_ahead` count rows, and None is without limit. A subclass defines
    `advance`, which serves training, prediction and a live stream alike.
    """

    look_back: int | None
    chances = 0  # how many random numbers training hands it for each crop

    def __init__(self, *, feature_dim: int, num_gestures: int, look_ahead: int | None = 0) -> None:
        super().__init__()
        self.feature_dim, self.num_gestures, self.look_ahead = feature_dim, num_gestures, look_ahead

    @property
    def delay(self) -> int:
        """How many rows late `advance` answers."""
        return self.look_ahead or 0

    def advance(self, rows: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        """Take the next rows (B, T, D). Gives logits for the rows `delay` earlier, and a state.

        The state does not grow with time. A head that sees the whole video takes it in one call.
        """
        raise NotImplementedError

    def step(self, row: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        """`advance`, for one row (B, D)."""
        logits, state = self.advance(row[:, None], state)
        return logits[:, 0], state

    def forward(self, rows: Tensor) -> Tensor:
        """(B, T, D) to (B, T, gestures). Beyond the end, the last row repeats."""
        return self.advance(repeat_last(rows, self.delay))[0][:, self.delay :]

    def training_places(self, length: int) -> Tensor:
        """Which of a crop's rows the loss sees, in pairs of neighbours."""
        return torch.arange(length)

    def training_logits(
        self, rows: Tensor, places: Tensor, chances: Tensor | None = None
    ) -> Tensor:
        """What each stage says of the rows at `places`: (stages, B, places, gestures).

        A head that takes its dropout from `chances`, (B, self.chances), can be stacked with others.
        """
        logits: Tensor = self(rows)[None, :, places]
        return logits


def repeat_last(rows: Tensor, count: int) -> Tensor:
    return torch.cat([rows, rows[:, -1:].expand(-1, count, -1)], dim=1) if count else rows


def with_past(rows: Tensor, past: Tensor | None, count: int) -> tuple[Tensor, Tensor]:
    """The rows (B, T, D) led by the `count` before them, and the `past` of those that follow.

    Before the start, the first row repeats.
    """
    led = torch.cat([rows[:, :1].expand(-1, count, -1) if past is None else past, rows], dim=1)
    return led, led[:, rows.shape[1] :]
