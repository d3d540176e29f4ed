"""What a fold's heads learn from: its training videos, whole or a part at a time."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from torch import nn

from featbank.bank import FeatureSet
from featbank.clips import clip_ends
from featbank.errors import FeatbankError
from featbank.files import seed_of
from featbank.splits import Labels
from featbank.timeline import Timeline
from heads.examples import UNLABELLED, Examples, Stretch
from heads.features import STRETCH_ROWS, Features
from heads.projection import COMPONENTS, fit_projection
from heads.recipes import Recipe

HELD_BYTES = 2 * 2**30  # the largest fold that is in memory whole, for all its fits
PART_BYTES = 320 * 2**20  # what each fit holds of a larger one
MARGIN_ROWS = 128  # of context on each side of a cut in a long video
HONEST, BY_HEART = 0.75, 0.95  # accuracies of a backbone on its own training videos


def size_in_memory(sets: Sequence[Features], labels: Labels, recipe: Recipe) -> int:
    """The bytes that these videos take as `Examples`."""
    widths = (min(f.width, COMPONENTS) if f.reads == "all" else f.width for f in sets)
    values = sum(len(f.views) * width for f, width in zip(sets, widths, strict=True))
    return sum(map(sets[0].count, labels)) * (4 * values * (1 + recipe.centred) + 32)


class Material:
    """Every view of the videos in `labels`. `name` seeds the projections."""

    def __init__(
        self, sets: Sequence[Features], labels: Labels, recipe: Recipe, name: str, *, whole: bool
    ) -> None:
        """`whole` is for heads that see the whole video."""
        self.labels, self.device = labels, sets[0].device
        self._sets, self._recipe, self._whole = sets, recipe, whole
        self.gestures = sorted({segment.label for found in labels.values() for segment in found})
        self._targets = {video: self._targets_of(video) for video in labels}
        if not (labelled := self.labelled(labels)):
            needed = "a clip of 3 s" if recipe.as_published else "a sample"
            raise FeatbankError(f"No training label is long enough to hold {needed}.")
        rows, size = sum(map(sets[0].count, labels)), size_in_memory(sets, labels, recipe)
        self.steps = recipe.steps(labelled if recipe.as_published else rows)
        self.is_held, self._part_rows = size <= HELD_BYTES, rows * PART_BYTES / size
        self._stretches = [found for video in labels for found in self._cut(video)]
        self.memorised = [self._memorised(features.stored) for features in sets]
        random = np.random.default_rng(seed_of(name))
        part = self._stretches if self.is_held else self._deal(self._stretches, random)[0]
        spans = [(stretch.video, stretch.rows) for stretch in part]
        self.projections = [fit_projection(f, spans, random) for f in sets if f.reads == "all"]
        self.width = sum(len(p.bias) for p in self.projections) or sum(f.width for f in sets)
        self._held = self._load(part) if self.is_held else None

    def labelled(self, videos: Collection[str]) -> int:
        """The number of rows of these videos that have a target."""
        return sum(_count(self._targets[video]) for video in videos)

    def rounds(
        self, steps: int, without: Collection[str], random: np.random.Generator
    ) -> Iterator[tuple[Examples, int]]:
        """Examples, with the steps to take on them: for each part its share, once in an epoch."""
        if self._held:
            yield self._held, steps
            return
        kept = [stretch for stretch in self._stretches if stretch.video not in without]
        epochs = self._recipe.length if self._recipe.in_epochs else 1
        parts = [part for _ in range(epochs) for part in self._deal(kept, random)]
        ends = np.cumsum([0, *(sum(_count(s.targets) for s in part) for part in parts)])
        for part, share in zip(parts, np.diff(steps * ends // ends[-1]).tolist(), strict=True):
            if share:
                yield self._load(part), share

    def _load(self, part: Sequence[Stretch]) -> Examples:
        projections: Sequence[nn.Module] = self.projections or [nn.Identity()] * len(self._sets)
        return Examples(
            self._sets, projections, part, centred=self._recipe.centred, whole=self._whole
        )

    def _deal(
        self, stretches: Sequence[Stretch], random: np.random.Generator
    ) -> list[list[Stretch]]:
        """The stretches that have targets, at random, in parts of about one size."""
        order = random.permutation(len(stretches))
        useful = [stretches[k] for k in order if _count(stretches[k].targets)]
        starts = np.cumsum([0, *(len(stretch.rows) for stretch in useful)]).tolist()
        parts: list[list[Stretch]] = [[] for _ in range(math.ceil(starts[-1] / self._part_rows))]
        for stretch, start in zip(useful, starts, strict=False):
            parts[start * len(parts) // starts[-1]].append(stretch)
        return list(filter(None, parts))

    def _cut(self, video: str) -> Iterator[Stretch]:
        """Stretches overlap, and each target belongs to one."""
        targets = self._targets[video]
        step = len(targets) if self.is_held else STRETCH_ROWS
        for start in range(0, max(len(targets) - 2 * MARGIN_ROWS, 1), step):
            rows = range(start, min(start + step + 2 * MARGIN_ROWS, len(targets)))
            own = targets[rows.start : rows.stop].copy()
            if rows.start:
                own[:MARGIN_ROWS] = UNLABELLED
            if rows.stop < len(targets):
                own[-MARGIN_ROWS:] = UNLABELLED
            yield Stretch(video, rows, own)

    def _targets_of(self, video: str) -> NDArray[np.int16]:
        """The papers train on clips that lie inside a gesture, so only their ends have targets."""
        timeline = self._sets[0].stored.videos[video].timeline
        rows_of: Callable[..., range] = (
            clip_ends if self._recipe.as_published else Timeline.samples_in
        )
        targets = np.full(timeline.count, UNLABELLED, np.int16)
        for segment in self.labels[video]:
            rows = rows_of(timeline, segment)
            targets[rows.start : rows.stop : rows.step] = self.gestures.index(segment.label)
        return targets

    def _memorised(self, stored: FeatureSet) -> float:
        """From 0 to 1: how far a set's backbone has learned these videos' labels by heart."""
        if not (stored.exposure.labels and stored.gestures):
            return float(bool(stored.exposure.labels))
        ours = {name: number for number, name in enumerate(self.gestures)}
        numbers = np.array([ours.get(name, len(ours)) for name in stored.gestures])
        right = sum(
            int((numbers[stored.logits(video).argmax(1)] == targets).sum())
            for video, targets in self._targets.items()
        )
        return min(max((right / self.labelled(self.labels) - HONEST) / (BY_HEART - HONEST), 0), 1)


def _count(targets: NDArray[np.int16]) -> int:
    return int(np.count_nonzero(targets != UNLABELLED))
