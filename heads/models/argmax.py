"""C3Dargmx of Gazis et al. (2022): classify each row alone, and sum a clip's probabilities."""

from typing import Any

from torch import Tensor, nn

from heads.models.layers import Apply
from heads.models.window import WindowHead


class ArgmaxHead(WindowHead):
    def __init__(self, *, probe: bool = True, **shape: Any) -> None:
        """Without a linear `probe`, the rows are logits already."""
        super().__init__(**shape)
        logits = nn.Linear(self.feature_dim, self.num_gestures) if probe else nn.Identity()
        self.embed = nn.Sequential(logits, nn.LogSoftmax(-1))
        self.classify = Apply(lambda windows: windows.logsumexp(1))

    def training_logits(
        self, rows: Tensor, places: Tensor, chances: Tensor | None = None
    ) -> Tensor:
        """The probe learns from single rows."""
        return self.embed(rows[None, :, places])
