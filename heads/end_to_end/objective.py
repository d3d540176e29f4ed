"""The two protocols of Men et al. (2024), as objectives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from featbank.geometry import Geometry
from featbank.timeline import Segment, Timeline
from featbank.tuning.objectives.base import Example

if TYPE_CHECKING:
    from featbank.tuning.readouts import Readout

PROTOCOLS = ("window", "instance")


@dataclass(frozen=True, kw_only=True)
class HeadObjective:
    name: ClassVar[str] = "end-to-end"
    uses_labels: ClassVar[bool] = True
    head: str
    head_source: str | None  # its hash, for a user's own head
    protocol: str
    window_step: int
    as_published: bool  # a full-width head, and training windows that lie inside their gesture

    def examples(
        self, geometry: Geometry, timeline: Timeline, segments: Sequence[Segment]
    ) -> Iterator[Example]:
        for segment in segments:
            own = timeline.samples_in(segment)
            if self.protocol == "instance":
                volumes = [spread(timeline.samples_for(segment), geometry.frames)]
            elif not self.as_published:
                volumes = list(map(geometry.samples_of, own[:: self.window_step]))
            elif 0 < len(own) <= geometry.history:
                volumes = [spread(own[:: geometry.stride], geometry.frames)]
            else:
                volumes = list(map(geometry.samples_of, own[geometry.history :: self.window_step]))
            yield from (Example(volume, segment.label) for volume in volumes)

    def readout(self, map_shape: Sequence[int], geometry: Geometry, gestures: int) -> "Readout":
        from heads.end_to_end.readout import HeadReadout

        return HeadReadout(self.head, map_shape, gestures, narrow=not self.as_published)


def spread(samples: range, count: int) -> list[int]:
    """`count` evenly spaced samples. If there are too few, the last repeats."""
    if len(samples) <= count:
        return [*samples, *[samples[-1]] * (count - len(samples))]
    return [samples[round(k * (len(samples) - 1) / max(count - 1, 1))] for k in range(count)]
