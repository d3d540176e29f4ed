"""ST Model 2 of Gazis et al. (2022): name the gesture of a volume."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from featbank.clips import clip_ends, clip_rows
from featbank.geometry import Geometry
from featbank.timeline import Segment, Timeline
from featbank.tuning.objectives.base import Example

if TYPE_CHECKING:
    from featbank.tuning.readouts import Readout


@dataclass(frozen=True)
class Supervised:
    name: ClassVar[str] = "supervised"
    uses_labels: ClassVar[bool] = True
    by_clips: bool  # each volume of each clip, as in the paper; else each labelled row, once

    def examples(
        self, geometry: Geometry, timeline: Timeline, segments: Sequence[Segment]
    ) -> Iterator[Example]:
        for segment in segments:
            rows: Sequence[int] = timeline.samples_in(segment)
            if self.by_clips:
                backs = range(clip_rows(geometry))
                rows = [
                    max(end - back, 0) for end in clip_ends(timeline, segment) for back in backs
                ]
            yield from (Example(geometry.samples_of(row), segment.label) for row in rows)

    def readout(self, map_shape: Sequence[int], geometry: Geometry, gestures: int) -> "Readout":
        from featbank.tuning.readouts import LinearClassifier

        return LinearClassifier(map_shape[0], gestures)
