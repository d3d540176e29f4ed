"""What a label reader is given, and what it gives back."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from featbank.errors import FeatbankError
from featbank.timeline import Segment


@dataclass(frozen=True)
class Entry:
    segment: Segment
    line: int


@dataclass(frozen=True)
class Source:
    path: Path
    text: str
    fps: Fraction | None
    fps_remedy: str

    def at(self, line: int) -> str:
        return f"{self.path}, line {line}"

    def frame_time_s(self, frame: int) -> Fraction:
        """When a frame starts, counting frames from 0."""
        if self.fps is None:
            raise FeatbankError(f"{self.path}: these labels count frames. {self.fps_remedy}")
        return frame / self.fps
