"""What is known of a video without looking at its pictures."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self


@dataclass(frozen=True, kw_only=True)
class VideoFacts:
    fingerprint: str  # SHA-256 of the file
    fps: Fraction
    duration_s: Fraction
    steady: bool  # whether frame k lies at k / fps, so that frame numbers tell the time

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"fps": str(self.fps), "duration_s": str(self.duration_s)}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(
            fingerprint=record["fingerprint"],
            fps=Fraction(record["fps"]),
            duration_s=Fraction(record["duration_s"]),
            steady=record["steady"],
        )
