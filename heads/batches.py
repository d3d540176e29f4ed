"""What a head is shown at each step. Both kinds draw on torch's global random state."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from heads.examples import UNLABELLED, Examples
from heads.models.base import Head
from heads.projection import beside_change
from heads.recipes import Recipe

CROP_ROWS, BLEND_ROWS, PIECE_ROWS = 96, 8, 12


class Batch(NamedTuple):
    rows: Tensor  # (B, T, width)
    places: Tensor  # those of the T rows that are scored
    targets: Tensor  # (B, places)


class Clips:
    """As in the papers: plain clips that lie inside one gesture, epoch after epoch."""

    def __init__(self, examples: Examples, recipe: Recipe) -> None:
        self._examples, self._batch, self._ends = examples, recipe.batch, examples.clip_ends()
        self.steps = recipe.steps(len(self._ends))

    def __call__(self, head: Head) -> Iterator[Batch]:
        examples, back = self._examples, head.look_back or 0
        offsets = torch.arange(-back, head.delay + 1, device=examples.device)
        while True:
            order = torch.randperm(len(self._ends), device=examples.device)
            for ends in self._ends[order, None].split(self._batch):
                places = examples.inside(ends + offsets, ends)
                rows = torch.cat([found[0, places] for found in examples.rows], dim=-1)
                yield Batch(rows, offsets.new_tensor([back]), examples.targets[ends])


class Crops:
    """Long stretches of the videos, each from a random view, with its own speed and noise."""

    def __init__(
        self, examples: Examples, recipe: Recipe, *, whole: bool, without: Sequence[str] = ()
    ) -> None:
        """`whole` is for heads that see the whole video. The videos `without` are never drawn."""
        self._examples, self._recipe = examples, recipe
        self._centres = examples.labelled(without)
        self._means = [examples.means(rows, whole=whole) for rows in examples.rows]
        self.steps = recipe.steps(len(examples.targets))
        # From a few instances of each gesture, a head would learn their order and not their look.
        instances = sum(len(found) for v, found in examples.labels.items() if v not in without)
        self._spliced = min(round(recipe.batch * len(examples.gestures) / instances), recipe.batch)

    def __call__(self, head: Head) -> Iterator[Batch]:
        examples, count, device = self._examples, self._recipe.batch, self._examples.device
        scored = head.training_places(CROP_ROWS).to(device)
        offsets = torch.arange(CROP_ROWS + head.delay, device=device) - scored[len(scored) // 2]
        while True:
            centres = self._draw(count, 1).repeat(1, len(offsets))
            speeds = self._recipe.speed ** (2 * torch.rand(count, 1, device=device) - 1)
            wanted = centres + (offsets * speeds).round().long()
            if self._spliced:
                pieces = self._pieces(len(offsets), scored)
                centres[: self._spliced], wanted[: self._spliced] = pieces
            places = examples.inside(wanted, centres)
            targets = examples.targets[places].where(places == wanted, UNLABELLED)
            yield Batch(self._changed(places), scored, targets[:, scored])

    def _draw(self, *shape: int) -> Tensor:
        return self._centres[torch.randint(len(self._centres), shape, device=self._centres.device)]

    def _pieces(self, length: int, scored: Tensor) -> tuple[Tensor, Tensor]:
        """Crops of pieces from anywhere: where each row's piece starts, and the row's place."""
        ticks = torch.arange(length, device=scored.device)
        is_cut = torch.rand(self._spliced, length, device=scored.device) < 1 / PIECE_ROWS
        is_cut[:, scored[0]] = True  # so that at least one scored row has a label
        starts = (ticks * is_cut).cummax(1).values
        centres = self._draw(self._spliced, length).gather(1, starts)
        return centres, centres + ticks - starts

    def _changed(self, places: Tensor) -> Tensor:
        examples, recipe = self._examples, self._recipe
        sizes = [(len(rows), rows.shape[1]) for rows in examples.rows]
        starts = [size * torch.randint_like(places[:, :1], views) for views, size in sizes]

        def take(arrays: Sequence[Tensor], places: Tensor) -> list[Tensor]:
            """Each crop keeps to one random view of each set."""
            pairs = zip(arrays, starts, strict=True)
            return [F.embedding(start + places, rows.flatten(0, 1)) for rows, start in pairs]

        parts = take(examples.rows, places)
        if recipe.blending and any(examples.memorised):
            # Such a set is nearly perfect on these videos, so a head would learn only to copy it.
            elsewhere, shares = self._spans(places)
            others = take(examples.rows, elsewhere)
            for part, other, degree in zip(parts, others, examples.memorised, strict=True):
                part.lerp_(other, degree * shares)
        rows = torch.cat(parts, dim=-1)
        rows.add_(torch.empty_like(rows).uniform_(-recipe.noise, recipe.noise))
        if recipe.centred:
            rows = beside_change(rows, torch.cat(take(self._means, places), dim=-1))
        return rows.mul_(F.dropout(torch.ones_like(rows[:, :1]), recipe.dropout))

    def _spans(self, places: Tensor) -> tuple[Tensor, Tensor]:
        """For half of each crop's spans, one from elsewhere in its video and a share to mix in."""
        examples, count, length = self._examples, *places.shape
        ticks = torch.arange(length, device=places.device)
        span, step = ticks // BLEND_ROWS, ticks % BLEND_ROWS
        draws = torch.rand(2, count, length // BLEND_ROWS + 1, device=places.device)
        start, share = draws[..., span]
        first, last = (ends[examples.video[places]] for ends in (examples.first, examples.last))
        elsewhere = (first + (start * (last - first)).long() + step).minimum(last)
        return elsewhere, (self._recipe.blending * (2 * share - 1).relu())[..., None]
