"""A feature set as a head reads it."""

import numpy as np
import torch
from torch import Tensor

from featbank.bank import FeatureSet

CACHE_BYTES = 2 * 2**30


class Features:
    """Rows with their grid cells beside them. What fits is kept in memory for the next fold."""

    def __init__(self, stored: FeatureSet, device: torch.device) -> None:
        self.stored, self.device = stored, device
        self._cache: dict[tuple[str, int], Tensor] = {}
        self._room = CACHE_BYTES

    @property
    def views(self) -> range:
        return range(self.stored.spec.views)

    def read(self, video: str, view: int = 0) -> Tensor:
        """(rows, width)."""
        if (found := self._cache.get((video, view))) is not None:
            return found
        values = self.stored.rows(video, view)
        if self.stored.spec.grid:
            values = np.hstack([values, self.stored.grid(video, view).reshape(len(values), -1)])
        rows = torch.from_numpy(values).to(self.device)
        if rows.nbytes <= self._room:
            self._cache[video, view] = rows
            self._room -= rows.nbytes
        return rows
