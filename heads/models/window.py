"""Heads that read a fixed window of rows, as those of the papers do."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from featbank.clips import CLIP_VOLUMES
from heads.models.base import Head, with_past

WINDOWS_AT_ONCE = 512
PAIR_STEP = 16  # rows between the pairs of windows that a crop trains: neighbours teach little more


class WindowHead(Head):
    """A subclass sets two layers, and `look_back` if it differs.

    `embed` maps each row alone, so it runs once and not for every window that holds the row.
    `classify` maps embedded windows (N, window, width) to logits (N, gestures).
    """

    look_back: int = CLIP_VOLUMES - 1
    embed: Callable[[Tensor], Tensor]
    classify: Callable[[Tensor], Tensor]

    def __init__(self, *, look_back: int | None = None, narrow: bool = True, **shape: Any) -> None:
        """Unless `narrow`, a head works at the rows' own width, as in the papers."""
        super().__init__(**shape)
        self.narrow = narrow
        self.look_back = self.look_back if look_back is None else look_back
        if self.look_ahead is None:  # a window has no use for the whole video
            self.look_ahead = self.look_back

    def narrowed(self, width: int) -> tuple[nn.Module, int]:
        """A layer for `embed`, and the width that it gives."""
        if not self.narrow:
            return nn.Identity(), self.feature_dim
        return nn.Sequential(nn.Linear(self.feature_dim, width), nn.GELU()), width

    @property
    def window(self) -> int:
        return self.look_back + 1 + self.delay

    def advance(self, rows: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        embedded, state = with_past(self.embed(rows), state, self.window - 1)
        windows = embedded.unfold(1, self.window, 1).mT.split(WINDOWS_AT_ONCE, dim=1)
        return torch.cat(list(map(self._classified, windows)), dim=1), state

    def training_places(self, length: int) -> Tensor:
        return torch.arange(length).view(-1, PAIR_STEP)[:, -2:].flatten()

    def training_logits(
        self, rows: Tensor, places: Tensor, chances: Tensor | None = None
    ) -> Tensor:
        return self._classified(self.embed(rows)[:, self._around(places, rows.shape[1])])[None]

    def _around(self, places: Tensor, length: int) -> Tensor:
        """The rows of each place's window."""
        around = places[:, None] + torch.arange(self.window, device=places.device) - self.look_back
        return around.clamp(0, length - 1)

    def _classified(self, windows: Tensor) -> Tensor:
        return self.classify(windows.flatten(0, 1)).view(*windows.shape[:2], -1)


class SpanHead(WindowHead):
    """A window head that reaches far at little cost, by reading distant rows as their means.

    The spans double in length away from the present: 1, 2, 4, 8, 16 and 32 rows. Given a
    `look_back`, as by the papers' recipes, it reads each row of its window instead.
    """

    look_back = 63
    classify: nn.Sequential

    def __init__(self, **shape: Any) -> None:
        super().__init__(**shape)
        lengths = [1] * self.window
        if shape.get("look_back") is None:
            lengths = [*reversed(_doubling(self.look_back)), 1, *_doubling(self.delay)]
        self._lengths, self.span_count = lengths, len(lengths)

    def spans(self) -> nn.Module:
        """The first layer of `classify`."""
        return Spans(self._lengths) if self.span_count < self.window else nn.Identity()

    def training_logits(
        self, rows: Tensor, places: Tensor, chances: Tensor | None = None
    ) -> Tensor:
        """One product takes the spans from the crop, with no copy of each window."""
        spans, *layers = self.classify
        if not isinstance(spans, Spans):
            return super().training_logits(rows, places)
        ticks = torch.arange(rows.shape[1], device=rows.device)
        shares = spans.shares @ (self._around(places, len(ticks))[..., None] == ticks).to(rows)
        x = shares.flatten(0, 1).expand(len(rows), -1, -1).bmm(self.embed(rows))
        x = x.view(-1, self.span_count, x.shape[-1])
        for layer in layers:
            x = layer(x)
        return x.view(1, len(rows), len(places), -1)


class Spans(nn.Module):
    """The means of consecutive spans: (N, rows, width) to (N, spans, width)."""

    shares: Tensor

    def __init__(self, lengths: list[int]) -> None:
        super().__init__()
        shares = torch.block_diag(*(torch.full((1, n), 1 / n) for n in lengths))
        self.register_buffer("shares", shares, persistent=False)

    def forward(self, windows: Tensor) -> Tensor:
        return self.shares.expand(len(windows), -1, -1).bmm(windows)


def _doubling(rows: int) -> list[int]:
    """10 rows give 1, 2, 4, 3."""
    return [min(2**k, rows + 1 - 2**k) for k in range(rows.bit_length())]
