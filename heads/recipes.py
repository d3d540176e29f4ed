"""How heads are trained."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A fixed schedule whose last step is the one scored: nothing is chosen on held-out videos."""

    steps: int = 300
    batch: int = 128
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    dropout: float = 0.2
    label_smoothing: float = 0.1
