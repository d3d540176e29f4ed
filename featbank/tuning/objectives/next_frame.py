"""ST Model 1 of Gazis et al. (2022): draw the frame that follows a volume. It needs no labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from featbank.geometry import Geometry
from featbank.timeline import Segment, Timeline
from featbank.tuning.objectives.base import Example

if TYPE_CHECKING:
    from featbank.tuning.readouts import Readout


@dataclass(frozen=True)
class NextFrame:
    name: ClassVar[str] = "next-frame"
    uses_labels: ClassVar[bool] = False
    whole_volumes: bool  # as in the paper, leave out those that reach before the video's start

    def examples(
        self, geometry: Geometry, timeline: Timeline, segments: Sequence[Segment]
    ) -> Iterator[Example]:
        for row in range(geometry.history * self.whole_volumes, timeline.count - geometry.stride):
            yield Example([*geometry.samples_of(row), row + geometry.stride])

    def readout(self, map_shape: Sequence[int], geometry: Geometry, gestures: int) -> "Readout":
        from featbank.tuning.readouts import FrameDecoder

        return FrameDecoder(map_shape[0], geometry.height, geometry.width)
