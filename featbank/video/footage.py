"""A video as one feature set or one training run samples it."""

from dataclasses import dataclass
from pathlib import Path

from featbank.geometry import Geometry
from featbank.timeline import Timeline
from featbank.video.facts import VideoFacts


@dataclass(frozen=True)
class Footage:
    name: str
    path: Path
    facts: VideoFacts
    geometry: Geometry

    @property
    def timeline(self) -> Timeline:
        """As the file's packets have it. A decoder may drop a broken frame at either end."""
        return Timeline.covering(self.facts.duration_s, self.geometry.fps or self.facts.fps)

    @property
    def frame_shape(self) -> tuple[int, int, int]:
        return self.geometry.height, self.geometry.width, 3
