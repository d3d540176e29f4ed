"""A feature set as a head reads it."""

import numpy as np
import torch
from torch import Tensor

from featbank.bank import FeatureSet

CACHE_BYTES = 2 * 2**30


class Features:
    """What fits is kept in memory for the next fold.

    `reads` is 'all' (every view, with the grid's cells beside each row), 'rows' or 'logits'.
    """

    def __init__(self, stored: FeatureSet, device: torch.device, reads: str) -> None:
        self.stored, self.device, self._reads = stored, device, reads
        self._cache: dict[tuple[str, int], Tensor] = {}
        self._room = CACHE_BYTES

    @property
    def views(self) -> range:
        return range(self.stored.spec.views if self._reads == "all" else 1)

    def read(self, video: str, view: int = 0) -> Tensor:
        """(rows, width)."""
        if (found := self._cache.get((video, view))) is not None:
            return found
        values = (self.stored.logits if self._reads == "logits" else self.stored.rows)(video, view)
        if self._reads == "all" and self.stored.spec.grid:
            values = np.hstack([values, self.stored.grid(video, view).reshape(len(values), -1)])
        rows = torch.from_numpy(values).to(self.device)
        if rows.nbytes <= self._room:
            self._cache[video, view] = rows
            self._room -= rows.nbytes
        return rows
