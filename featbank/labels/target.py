"""What a label writer is given, besides the segments."""

from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True, kw_only=True)
class Target:
    name: str  # of the file, less its extension
    media: str  # the video's path: absolute, or from the file's folder
    fps: Fraction | None
    tier: str
    attribute: str
    origin: str = ""  # what made the labels, if not a person
