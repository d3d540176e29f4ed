"""How a video is cut into volumes."""

import re
from dataclasses import dataclass
from fractions import Fraction

from featbank.errors import FeatbankError

Size = int | str | tuple[int, int]
MAX_SIDE = 4096


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """Row k is the volume that ends at sample k."""

    fps: Fraction | None  # None: each video's own rate
    frames: int
    stride: int
    height: int
    width: int

    @property
    def history(self) -> int:
        """How many samples before its own a row reaches back."""
        return (self.frames - 1) * self.stride

    def samples_of(self, row: int) -> list[int]:
        """With 3 frames and stride 2, row 3 gives 0, 1, 3: before the start, the first repeats."""
        return [max(k, 0) for k in range(row - self.history, row + 1, self.stride)]


def parse_size(size: Size) -> tuple[int, int]:
    """Height and width from 224, '128x171' or (128, 171)."""
    text = "x".join(map(str, size)) if isinstance(size, tuple) else str(size)
    match = re.fullmatch(r"(\d+)(?:\s*[xX×]\s*(\d+))?", text)
    sides = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not 0 < min(sides) <= max(sides) <= MAX_SIDE:
        raise FeatbankError(
            f"'{text}' is not a size. Give N or HxW in pixels, up to {MAX_SIDE}, "
            "such as 224 or 128x171."
        )
    return sides
