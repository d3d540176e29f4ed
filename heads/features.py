"""A feature set as a head reads it: a block of rows at a time, so that any bank fits."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from featbank.bank import FeatureSet
from featbank.bank.feature_set import Floats
from featbank.threads import stop_if_asked

STRETCH_ROWS = 2048  # a longer video may be read from any multiple of this
NARROW, NARROW_BLOCK_ROWS, WIDE_BLOCK_ROWS = 1024, 2048, 256


class Features:
    """`reads` is 'all' (every view, with the grid's cells beside each row), 'rows' or 'logits'."""

    def __init__(self, stored: FeatureSet, device: torch.device, reads: str, video: str) -> None:
        """Any one `video` tells the width."""
        self.stored, self.device, self.reads = stored, device, reads
        self._sums: dict[tuple[str, int], Tensor] = {}
        self.width = next(self.blocks(video, size=1)).shape[1]

    @property
    def views(self) -> range:
        return range(self.stored.spec.views if self.reads == "all" else 1)

    @property
    def block_rows(self) -> int:
        return NARROW_BLOCK_ROWS if self.width <= NARROW else WIDE_BLOCK_ROWS

    def count(self, video: str) -> int:
        return self.stored.videos[video].timeline.count

    def blocks(
        self, video: str, view: int = 0, rows: range | None = None, size: int | None = None
    ) -> Iterator[Tensor]:
        """All of a video's rows, or some, in blocks (size, width)."""
        kinds = _kinds(self.reads, bool(self.stored.spec.grid))
        readers = [self.stored.blocks(video, k, view, size or self.block_rows, rows) for k in kinds]
        for parts in zip(*readers, strict=True):
            stop_if_asked()
            yield torch.from_numpy(_side_by_side(parts)).to(self.device)

    def mean(self, video: str, view: int, count: int) -> Tensor:
        """Of a video's first `count` rows, which are all of them or some whole stretches."""
        if (video, view) not in self._sums:
            blocks = torch.stack([block.sum(0).cpu() for block in self.blocks(video, view)])
            stretches = blocks.double().split(STRETCH_ROWS // self.block_rows)
            self._sums[video, view] = torch.stack([s.sum(0) for s in stretches]).cumsum(0).float()
        return self._sums[video, view][(count - 1) // STRETCH_ROWS].to(self.device) / count


def joined_blocks(
    sets: Sequence[Features], video: str, rows: range | None = None
) -> Iterator[Sequence[Tensor]]:
    """The same rows of each set."""
    size = min(features.block_rows for features in sets)
    return zip(*(features.blocks(video, 0, rows, size) for features in sets), strict=True)


def as_rows(read: Callable[[str], Floats], reads: str, has_grid: bool) -> Floats:
    """What a model reads of a set's 'rows', 'grid' and 'logits', as (rows, width)."""
    return _side_by_side(list(map(read, _kinds(reads, has_grid))))


def _kinds(reads: str, has_grid: bool) -> list[str]:
    return ["rows", *["grid"] * has_grid] if reads == "all" else [reads]


def _side_by_side(parts: Sequence[Floats]) -> Floats:
    return np.hstack([p.reshape(len(p), -1) for p in parts]) if len(parts) > 1 else parts[0]
