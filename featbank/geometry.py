"""How a video is cut into volumes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from featbank.errors import FeatbankError, UnknownName

Size = int | str | tuple[int, int]
MAX_SIDE = 4096


class Crop(NamedTuple):
    """The share of the upright picture to cut from each edge."""

    left: float = 0.0
    top: float = 0.0
    right: float = 0.0
    bottom: float = 0.0

    def window(self, height: int, width: int) -> tuple[slice, slice]:
        """The rows and columns that stay: at least one of each."""
        return _inner(height, self.top, self.bottom), _inner(width, self.left, self.right)


NO_CROP = Crop()


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """Row k is the volume that ends at sample k."""

    fps: Fraction | None  # None: each video's own rate
    frames: int
    stride: int
    height: int
    width: int
    crop: Crop = NO_CROP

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


def parse_crop(edges: object) -> Crop:
    """From a table such as {'left': 0.125, 'right': 0.125}."""
    if isinstance(edges, Mapping):
        if strays := edges.keys() - set(Crop._fields):
            raise UnknownName("edge", min(strays), Crop._fields)
        if all(isinstance(share, int | float) and share >= 0 for share in edges.values()):
            crop = Crop(**{edge: float(share) for edge, share in edges.items()})
            if max(crop.left + crop.right, crop.top + crop.bottom) < 1:
                return crop
    raise FeatbankError(
        f"{edges} is not a crop. Give the share of the picture to cut from each edge, and leave "
        "some: { left = 0.125, right = 0.125 } cuts 240 of 1920 pixels from both sides."
    )


def _inner(length: int, before: float, after: float) -> slice:
    start = min(round(before * length), length - 1)
    return slice(start, max(length - round(after * length), start + 1))
