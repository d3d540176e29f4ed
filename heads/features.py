"""A feature set as a head reads it."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from featbank.bank import FeatureSet
from featbank.bank.feature_set import Floats

CACHE_BYTES = 3 * 2**30


class Features:
    """What fits in `room` bytes is kept in memory for the next fold.

    `reads` is 'all' (every view, with the grid's cells beside each row), 'rows' or 'logits'.
    """

    def __init__(self, stored: FeatureSet, device: torch.device, reads: str, room: int) -> None:
        self.stored, self.device, self.reads = stored, device, reads
        self._cache: dict[tuple[str, int], Tensor] = {}
        self._room = room

    @property
    def views(self) -> range:
        return range(self.stored.spec.views if self.reads == "all" else 1)

    def read(self, video: str, view: int = 0) -> Tensor:
        """(rows, width)."""
        if (found := self._cache.get((video, view))) is not None:
            return found
        values = as_rows(
            lambda kind: getattr(self.stored, kind)(video, view),
            self.reads,
            bool(self.stored.spec.grid),
        )
        rows = torch.from_numpy(values).to(self.device)
        if rows.nbytes <= self._room:
            self._cache[video, view] = rows
            self._room -= rows.nbytes
        return rows


def as_rows(read: Callable[[str], Floats], reads: str, has_grid: bool) -> Floats:
    """What a model reads of a set's 'rows', 'grid' and 'logits', as (rows, width)."""
    values = read("logits" if reads == "logits" else "rows")
    if reads == "all" and has_grid:
        return np.hstack([values, read("grid").reshape(len(values), -1)])
    return values
