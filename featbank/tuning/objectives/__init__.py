"""What a backbone can be trained to do. Objectives are free of torch until they build a readout."""

from collections.abc import Callable

from featbank.tuning.objectives.base import Objective
from featbank.tuning.objectives.next_frame import NextFrame
from featbank.tuning.objectives.supervised import Supervised

__all__ = ["OBJECTIVES", "Objective"]

# Each is called with whether to follow the paper.
OBJECTIVES: dict[str, Callable[[bool], Objective]] = {
    "supervised": Supervised,
    "next-frame": NextFrame,
}
