"""What the training loop needs of an objective."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol

from featbank.geometry import Geometry
from featbank.timeline import Segment, Timeline

if TYPE_CHECKING:
    from featbank.tuning.readouts import Readout


class Example(NamedTuple):
    samples: Sequence[int]  # the volume, then any further frames that the loss needs
    label: str | None = None


class Objective(Protocol):
    """A loss on top of a backbone. Its `repr` is recorded, so it must show all its settings."""

    name: ClassVar[str]
    uses_labels: ClassVar[bool]

    def examples(
        self, geometry: Geometry, timeline: Timeline, segments: Sequence[Segment]
    ) -> Iterable[Example]:
        """What one video offers, given the labels in the budget."""

    def readout(self, map_shape: Sequence[int], geometry: Geometry, gestures: int) -> "Readout":
        """The layers that follow feature maps of shape (C, T, H, W)."""
