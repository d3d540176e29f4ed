"""What every exchange format holds, on the way out and on the way in."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featbank.bank.feature_set import Floats
from featbank.errors import FeatbankError
from featbank.files import is_intact

FORMAT_VERSION = 1
BACKGROUND = "background"  # MS-TCN's word for unlabelled time
MAX_VALUES = 2**31  # of one video: 12 hours of 2,048 features at 24 fps

Splits = Sequence[Mapping[str, Sequence[str]]]  # for each fold, the videos of each role


@dataclass(frozen=True, kw_only=True)
class Outgoing:
    """Videos and gestures go by names that are safe in any tool. `record` has the true ones."""

    videos: Sequence[str]
    rows: Callable[[str], Floats]
    labels: Mapping[str, Sequence[str]]  # one for each row, of the labelled videos
    gestures: Sequence[str]
    splits: Splits
    record: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Matrix:
    """One video's features, in either orientation. They are read only when needed."""

    where: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[], NDArray[Any]]

    def __post_init__(self) -> None:
        if self.dtype.kind not in "fiub" or len(self.sides) != 2 or 0 in self.shape:
            raise FeatbankError(
                f"{self.where}: holds {self.dtype} of shape {self.shape}. Features must be "
                "numbers, of shape (rows, width) or (width, rows)."
            )
        if self.sides[0] * self.sides[1] > MAX_VALUES:
            raise FeatbankError(
                f"{self.where}: over the limit of {MAX_VALUES:,} values for one video. "
                "Lower the rate, or split the video."
            )

    @property
    def sides(self) -> tuple[int, ...]:
        """The shape, less the axes of length 1 that pooling leaves."""
        return self.shape if len(self.shape) == 2 else tuple(n for n in self.shape if n != 1)

    def rows(self, time_axis: int) -> Floats:
        try:
            values = self.load().reshape(self.sides)
        except (OSError, ValueError) as error:
            raise FeatbankError(f"{self.where}: damaged ({error}). Copy it again.") from None
        with np.errstate(over="ignore"):
            rows = np.ascontiguousarray(np.moveaxis(values, time_axis, 0), np.float32)
        if not (finite := np.isfinite(rows).all(1)).all():
            raise FeatbankError(
                f"{self.where}: row {finite.argmin()} holds NaN or infinity. Extract it again."
            )
        return rows


@dataclass(frozen=True, kw_only=True)
class Incoming:
    matrices: Mapping[str, Matrix]
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # at the rate of the rows
    splits: Splits = ()
    record: dict[str, Any] | None = None  # if we exported it
    time_axis: int | None = None  # if the layout has a custom


def parse_record(where: Path, text: str | bytes) -> dict[str, Any]:
    try:
        record = dict(json.loads(text))
        if record["format"] > FORMAT_VERSION:
            raise FeatbankError(f"{where}: made by a newer featbank. Upgrade to read it.")
        if "checksum" in record and is_intact(record):
            return record
    except (ValueError, KeyError, TypeError):
        pass
    raise FeatbankError(f"{where}: featbank's record is damaged or edited. Export it again.")
