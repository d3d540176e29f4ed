"""Time, held exactly: labelled spans and the grid of samples."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from featbank.errors import FeatbankError

Number = Fraction | float | str
MAX_FPS = 1000
ROUNDING_S = Fraction(1, 2000)  # so that a boundary written as 0.067 still means 1/15


@dataclass(frozen=True, order=True)
class Segment:
    """One gesture instance: the half-open span [start_s, end_s)."""

    start_s: Fraction
    end_s: Fraction
    label: str

    def to_json(self) -> list[str]:
        return [str(self.start_s), str(self.end_s), self.label]

    @classmethod
    def from_json(cls, record: list[str]) -> Self:
        return cls(Fraction(record[0]), Fraction(record[1]), record[2])


@dataclass(frozen=True)
class Timeline:
    """`count` samples, of which sample k lies at k / fps seconds."""

    fps: Fraction
    count: int

    @classmethod
    def covering(cls, duration_s: Fraction, fps: Fraction) -> Self:
        """Every sample before `duration_s`."""
        return cls(fps, math.ceil(duration_s * fps))

    @property
    def duration_s(self) -> Fraction:
        return self.count / self.fps

    def samples_in(self, segment: Segment) -> range:
        """The samples inside a span: at 5 fps, [0.3, 1.0) holds 2, 3 and 4."""
        start, stop = (
            min(math.ceil((time_s - ROUNDING_S) * self.fps), self.count)
            for time_s in (segment.start_s, segment.end_s)
        )
        return range(start, stop)

    def samples_for(self, segment: Segment) -> range:
        """Those inside a span or, if it falls between two samples, the one before it."""
        inside = self.samples_in(segment)
        return inside or range(max(inside.start - 1, 0), max(inside.start, 1))

    def labels(self, segments: Iterable[Segment]) -> list[str | None]:
        """Each sample's label, or None where it has none."""
        labels: list[str | None] = [None] * self.count
        for segment in segments:
            samples = self.samples_in(segment)
            labels[samples.start : samples.stop] = [segment.label] * len(samples)
        return labels

    def held_at(self, other: "Timeline") -> list[int]:
        """For each sample of `other`, our last sample at or before it."""
        ratio = self.fps / other.fps
        top, bottom = ratio.numerator, ratio.denominator
        return [min(k * top // bottom, self.count - 1) for k in range(other.count)]


def joined(segments: Iterable[Segment]) -> list[Segment]:
    """In time order, with touching spans of one gesture made one."""
    spans: list[Segment] = []
    for new in sorted(segments):
        if spans and spans[-1].label == new.label and new.start_s <= spans[-1].end_s + ROUNDING_S:
            new = Segment(spans.pop().start_s, new.end_s, new.label)
        spans.append(new)
    return spans


def parse_fps(value: Number) -> Fraction:
    """A rate as people write it: 5, 12.5 or 30000/1001."""
    try:
        fps = Fraction(str(value))
    except (ValueError, ZeroDivisionError):
        fps = Fraction(0)
    if not 0 < fps <= MAX_FPS:
        raise FeatbankError(
            f"'{value}' is not a frame rate. Give a number above 0 and up to {MAX_FPS}, "
            "such as 5, 12.5 or 30000/1001."
        )
    return fps
