"""What is known of a video without looking at its pictures."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What only the user can say about a video."""

    image_fps: Fraction | None = None  # if it is a folder of images
    accept_truncated: bool = False


@dataclass(frozen=True, kw_only=True)
class VideoFacts:
    fingerprint: str  # SHA-256 of the file, or of the hashes of its parts
    fps: Fraction
    duration_s: Fraction
    steady: bool  # whether frame k lies at k / fps, so that frame numbers tell the time
    given_rate: bool = False  # the user's word, not the file's

    @property
    def identity(self) -> str:
        """Changes whenever the samples do."""
        return f"{self.fingerprint}@{self.fps}" if self.given_rate else self.fingerprint

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"fps": str(self.fps), "duration_s": str(self.duration_s)}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(
            fingerprint=record["fingerprint"],
            fps=Fraction(record["fps"]),
            duration_s=Fraction(record["duration_s"]),
            steady=record["steady"],
            given_rate=record.get("given_rate", False),
        )
