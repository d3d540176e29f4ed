"""Training videos in memory, projected and laid end to end."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from heads.features import Features
from heads.projection import RunningMean

UNLABELLED = -1
Places = NDArray[np.int64]


class Stretch(NamedTuple):
    """A video, or a piece of a long one."""

    video: str
    rows: range
    targets: NDArray[np.int16]


class Examples:
    """A place is the number of a row among those of all the stretches.

    For each set, `rows` holds (views, places, width). If `centred`, `means` holds each row's
    video's mean likewise: up to that row, or over the `whole`.
    """

    def __init__(
        self,
        sets: Sequence[Features],
        projections: Sequence[nn.Module],
        stretches: Sequence[Stretch],
        *,
        centred: bool,
        whole: bool,
    ) -> None:
        self._stretches = stretches
        self.targets = np.concatenate([stretch.targets for stretch in stretches])
        self._lengths = [len(stretch.rows) for stretch in stretches]
        self._starts = np.cumsum([0, *self._lengths])
        pairs = list(zip(sets, projections, strict=True))
        self.rows = [self._projected(*pair) for pair in pairs]
        self.means = [
            self._means(*pair, rows, whole)
            for pair, rows in zip(pairs, self.rows, strict=True)
            if centred
        ]

    def ends(self, places: Places) -> tuple[Places, Places]:
        """The first and the last place of the stretch that holds each one."""
        number = self._starts.searchsorted(places, "right")
        return self._starts[number - 1], self._starts[number] - 1

    def labelled(self, without: Collection[str]) -> Places:
        """The places that have a target, but for those in some videos."""
        is_kept = np.repeat([s.video not in without for s in self._stretches], self._lengths)
        return np.flatnonzero((self.targets != UNLABELLED) & is_kept)

    def _projected(self, features: Features, project: nn.Module) -> Tensor:
        nothing = project(torch.empty(0, features.width, device=features.device))
        rows: Tensor = nothing.new_empty(len(features.views), len(self.targets), nothing.shape[1])
        for view in features.views:
            for stretch, own in zip(self._stretches, rows[view].split(self._lengths), strict=True):
                blocks = features.blocks(stretch.video, view, stretch.rows)
                for block, out in zip(blocks, own.split(features.block_rows), strict=True):
                    out.copy_(project(block))
        return rows

    def _means(self, features: Features, project: nn.Module, rows: Tensor, whole: bool) -> Tensor:
        def stored_mean(video: str, count: int) -> Tensor:
            means = torch.stack([features.mean(video, view, count) for view in features.views])
            projected: Tensor = project(means[:, None])
            return projected

        means = torch.empty_like(rows)
        for (video, span, _), start in zip(self._stretches, self._starts.tolist(), strict=False):
            own, out = (found[:, start : start + len(span)] for found in (rows, means))
            if not whole:
                before = stored_mean(video, span.start) if span.start else 0.0
                out.copy_(RunningMean(before, span.start)(own))
            elif len(span) == (count := features.count(video)):
                out.copy_(own.mean(1, keepdim=True))
            else:
                out.copy_(stored_mean(video, count))
        return means
