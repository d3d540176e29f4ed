"""What every head offers."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from featbank.clips import CLIP_VOLUMES


class Head(nn.Module):
    """Gives each row a logit for each gesture, from a fixed window of rows around it.

    A subclass sets two layers, and `look_back` if it differs. `embed` maps each row alone, so it
    runs once and not for every window that holds the row. `classify` maps embedded windows
    (N, window, width) to logits (N, gestures).
    """

    look_back = CLIP_VOLUMES - 1
    embed: Callable[[Tensor], Tensor]
    classify: Callable[[Tensor], Tensor]

    def __init__(
        self,
        *,
        feature_dim: int,
        num_gestures: int,
        look_back: int | None = None,
        look_ahead: int = 0,
        narrow: bool = True,
    ) -> None:
        """Unless `narrow`, a head works at the rows' own width, as in the papers."""
        super().__init__()
        self.feature_dim, self.num_gestures, self.narrow = feature_dim, num_gestures, narrow
        self.look_back = self.look_back if look_back is None else look_back
        self.look_ahead = look_ahead

    def narrowed(self, width: int) -> tuple[nn.Module, int]:
        """A layer for `embed`, and the width that it gives."""
        if not self.narrow:
            return nn.Identity(), self.feature_dim
        return nn.Sequential(nn.Linear(self.feature_dim, width), nn.GELU()), width

    @property
    def window(self) -> int:
        return self.look_back + 1 + self.look_ahead

    def forward(self, rows: Tensor) -> Tensor:
        """(B, T, D) to (B, T, gestures). Beyond either end, the end's row repeats."""
        length = rows.shape[1]
        places = torch.arange(-self.look_back, length + self.look_ahead, device=rows.device)
        return self.slide(rows[:, places.clamp(0, length - 1)])

    def slide(self, rows: Tensor) -> Tensor:
        """Logits for every whole window: (B, window - 1 + T, D) to (B, T, gestures)."""
        windows = self.embed(rows).unfold(1, self.window, 1).mT
        return self.classify(windows.flatten(0, 1)).view(*windows.shape[:2], -1)

    def training_logits(self, rows: Tensor) -> Tensor:
        """What the loss sees, shaped as in `slide`."""
        return self.slide(rows)

    def step(self, row: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Take the next row (B, D). Gives logits for the row `look_ahead` ago, and a state."""
        embedded = self.embed(row[:, None])
        past = embedded.expand(-1, self.window, -1) if state is None else state
        state = torch.cat([past[:, 1:], embedded], dim=1)
        return self.classify(state), state
