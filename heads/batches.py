"""What a head is shown at each step.

A batch is made in two moves. `draws` makes every random choice, from the fit's own generator, as
whole numbers. `make` turns those into a batch on the rows' device, and a CUDA graph can hold it.
"""

from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from heads.examples import UNLABELLED, Examples, Places
from heads.material import Material
from heads.models.base import Head
from heads.projection import beside_change
from heads.recipes import CROP_ROWS, Recipe

BLEND_ROWS, PIECE_ROWS = 8, 12
STEPS_AT_ONCE = 25  # that are drawn for
CHANCES = 2**18  # a uniform number is drawn as one of this many


class Batch(NamedTuple):
    rows: Tensor  # (B, T, width)
    targets: Tensor  # (B, places), for those of the T rows that are `scored`
    chances: Tensor  # (B, head.chances), uniform from 0 to 1


class Clips:
    """As in the papers: plain clips that lie inside one gesture, epoch after epoch."""

    def __init__(self, examples: Examples, recipe: Recipe, head: Head) -> None:
        self._examples, self._batch, back = examples, recipe.batch, head.look_back or 0
        self._offsets = np.arange(-back, head.delay + 1)
        self.scored = torch.tensor([back], device=examples.rows[0].device)

    def draws(self, random: np.random.Generator) -> Iterator[Tensor]:
        """Each clip's target and places. Clips with no target fill an epoch's last batch."""
        examples, labelled = self._examples, self._examples.labelled(())
        while True:
            order = random.permutation(labelled)
            ends = np.resize(order, len(order) + -len(order) % self._batch)[:, None]
            places = (ends + self._offsets).clip(*examples.ends(ends))
            draws = np.hstack([examples.targets[ends], places])
            draws[len(order) :, 0] = UNLABELLED
            yield from torch.from_numpy(draws).split(self._batch)

    def make(self, draws: Tensor) -> Batch:
        rows = torch.cat([F.embedding(draws[:, 1:], rows[0]) for rows in self._examples.rows], -1)
        return Batch(rows, draws[:, :1], rows[:, 0, :0])


class Crops:
    """Long stretches of the videos, each from a random view, with its own speed and noise."""

    def __init__(
        self,
        material: Material,
        examples: Examples,
        recipe: Recipe,
        head: Head,
        without: Collection[str],
    ) -> None:
        """The videos `without` are never drawn."""
        self._examples, self._recipe, self._centres = examples, recipe, examples.labelled(without)
        self._blending = [recipe.blending * degree for degree in material.memorised]
        self._scored = (scored := head.training_places(CROP_ROWS)).numpy()
        self._length = length = CROP_ROWS + head.delay
        self.scored = scored.to(material.device)
        self._noise = recipe.noise * _noise(material.width).to(material.device)
        self._sizes = [len(scored), length, len(examples.rows), length, head.feature_dim]
        self._sizes += [head.chances, *[length * any(self._blending)] * 2]
        # From a few instances of each gesture, a head would learn their order and not their look.
        instances = sum(len(found) for v, found in material.labels.items() if v not in without)
        self._spliced = min(round(recipe.batch * len(material.gestures) / instances), recipe.batch)

    def draws(self, random: np.random.Generator) -> Iterator[Tensor]:
        """For each crop, what `make` splits."""
        examples, length, crops = self._examples, self._length, (STEPS_AT_ONCE, self._recipe.batch)
        offsets = np.arange(length) - self._scored[len(self._scored) // 2]
        while True:
            centres = random.choice(self._centres, (*crops, 1)).repeat(length, -1)
            speeds = self._recipe.speed ** random.uniform(-1, 1, (*crops, 1))
            wanted = centres + np.rint(offsets * speeds).astype(np.int64)
            centres[:, : self._spliced], wanted[:, : self._spliced] = self._pieces(random)
            first, last = examples.ends(centres)
            places = wanted.clip(first, last)
            targets = np.where(places == wanted, examples.targets[places], UNLABELLED)
            # Each crop keeps to one random view of each set.
            views = random.integers([len(r) for r in examples.rows], size=(*crops, self._sizes[2]))
            chances = random.integers(CHANCES, size=(*crops, sum(self._sizes[3:6])), dtype=np.int32)
            parts = [targets[..., self._scored], places, views * len(examples.targets), chances]
            parts += _spans(first, last, random) if any(self._blending) else []
            yield from torch.from_numpy(np.concatenate(parts, -1, dtype=np.int32))

    def make(self, draws: Tensor) -> Batch:
        examples, recipe = self._examples, self._recipe
        parts = draws.split(self._sizes, -1)
        targets, places, views, noise, dropout, chances, elsewhere, shares = parts

        def take(arrays: list[Tensor], places: Tensor) -> list[Tensor]:
            pairs = zip(arrays, views.split(1, -1), strict=True)
            return [F.embedding(view + places, rows.flatten(0, 1)) for rows, view in pairs]

        sets = take(examples.rows, places)
        if any(self._blending):
            # Such a set is nearly perfect on these videos, so a head would learn only to copy it.
            others = take(examples.rows, elsewhere)
            for own, other, most in zip(sets, others, self._blending, strict=True):
                own.lerp_(other, most / CHANCES * shares[..., None])
        rows = _joined(sets)
        rows += F.embedding(noise, self._noise.unfold(0, rows.shape[-1], 1))
        if recipe.centred:
            rows = beside_change(rows, _joined(take(examples.means, places)))
        kept = (dropout[:, None] >= recipe.dropout * CHANCES) / (1 - recipe.dropout)
        return Batch(rows.mul_(kept), targets.long(), chances / CHANCES)

    def _pieces(self, random: np.random.Generator) -> tuple[Places, Places]:
        """Crops of pieces from anywhere: where each row's piece starts, and the row's place."""
        shape, ticks = (STEPS_AT_ONCE, self._spliced, self._length), np.arange(self._length)
        is_cut = random.random(shape) < 1 / PIECE_ROWS
        is_cut[..., self._scored[0]] = True  # so that at least one scored row has a label
        starts = np.maximum.accumulate(ticks * is_cut, -1)
        centres = np.take_along_axis(random.choice(self._centres, shape), starts, -1)
        return centres, centres + ticks - starts


def _spans(first: Places, last: Places, random: np.random.Generator) -> list[Places]:
    """For half of each crop's spans, one from elsewhere in its video and a share to mix in."""
    span, step = np.divmod(np.arange(first.shape[-1]), BLEND_ROWS)
    start, share = random.random((2, *first.shape[:-1], span[-1] + 1))[..., span]
    elsewhere = np.minimum(first + (start * (last - first)).astype(np.int64) + step, last)
    return [elsewhere, (CHANCES * (2 * share - 1).clip(0)).astype(np.int64)]


@cache
def _noise(width: int) -> Tensor:
    """From -1 to 1. A row takes its noise from a random place, which is faster than drawing it."""
    return torch.from_numpy(np.random.default_rng(0).uniform(-1, 1, CHANCES + width)).float()


def _joined(parts: list[Tensor]) -> Tensor:
    return torch.cat(parts, dim=-1) if len(parts) > 1 else parts[0]
