"""A run's held-out predictions, scored video by video."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, chain

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from featbank.clips import clip_ends
from featbank.errors import FeatbankError
from featbank.timeline import Segment, Timeline
from heads.reporting.statistics import Floats, Sample
from heads.runs import PROBABILITIES, Run
from heads.scoring.frames import segment_scores
from heads.scoring.metrics import CLIP, FRAME, GESTURE, POOLED

Ints = NDArray[np.intp]
Probabilities = NDArray[np.float32]
UNLABELLED = -1
BINS = 10


class Video:
    """A held-out video's truth, as gesture numbers. Every run of a group is scored against it."""

    def __init__(self, timeline: Timeline, segments: Sequence[Segment], gestures: Sequence[str]):
        self.timeline, self.names = timeline, timeline.labels(segments)
        numbers = {None: UNLABELLED} | {name: number for number, name in enumerate(gestures)}
        self.labels: Ints = np.array([numbers[name] for name in self.names])
        self.scored: Ints = np.flatnonzero(self.labels != UNLABELLED)
        self.instances: Ints = np.array([numbers[segment.label] for segment in segments])
        ends = [clip_ends(timeline, segment) for segment in segments]
        self.clips: Ints = np.fromiter(chain(*ends), np.intp)
        votes = [found or timeline.samples_for(s) for found, s in zip(ends, segments, strict=True)]
        self._votes = np.fromiter(chain(*votes), np.intp)
        self._first_votes = [0, *accumulate(map(len, votes[:-1]))]
        changes = np.flatnonzero(np.diff(self.labels)) + 1
        self._starts = changes[self.labels[changes] != UNLABELLED]
        self._stops = np.append(changes, len(self.labels))[changes.searchsorted(self._starts) + 1]

    def pairs(self, probabilities: Probabilities, guesses: Ints) -> dict[str, tuple[Ints, Ints]]:
        """At each level, the true gestures and the predicted ones."""
        sums = np.add.reduceat(probabilities[self._votes], self._first_votes)
        return {
            "frame": (self.labels[self.scored], guesses[self.scored]),
            "clip": (self.labels[self.clips], guesses[self.clips]),
            "gesture": (self.instances, sums.argmax(1)),
        }

    def delays(self, guesses: Ints) -> Floats:
        """Samples from each change of gesture to its first right answer. Infinite if none comes."""
        right = np.append(np.flatnonzero(guesses == self.labels), len(guesses))
        first = right[right.searchsorted(self._starts)]
        return np.where(first < self._stops, first - self._starts, np.inf)


class Truth:
    """The held-out videos of runs that share their labels and test folds."""

    def __init__(self, run: Run, subjects: Mapping[str, str]) -> None:
        record, self.names = run.record, run.held_out
        self.fps, self.gestures = Fraction(record["fps"]), tuple(record["gestures"])
        self.background: str | None = record["background"]
        labels, lengths = record.get("test_labels") or record["labels"], _load(run)
        self.videos = [
            Video(
                Timeline(self.fps, len(lengths[f"{run.settings.seeds[0]}/{name}"])),
                list(map(Segment.from_json, labels[name])),
                self.gestures,
            )
            for name in self.names
        ]
        folds = {video: n for n, fold in enumerate(record["folds"]) for video in fold["test"]}
        self.folds: Ints = np.array([folds[name] for name in self.names])
        self.subjects = [subjects.get(name, "") for name in self.names]
        self.unit = "subject" if all(self.subjects) else "video"
        keys = self.subjects if self.unit == "subject" else self.names
        self.unit_names, self.units = np.unique(keys, return_inverse=True)


@dataclass(frozen=True, kw_only=True)
class Measures:
    """Means or sums over seeds, but for `guesses`, which are the first seed's."""

    samples: dict[str, Sample]  # by metric
    counts: dict[str, Floats]  # by level: (videos, true gesture, predicted gesture)
    guesses: list[Ints]
    delays_s: Floats
    calibration: Floats  # for each bin of confidence: samples, their confidence, right ones

    def accuracies(self, level: str) -> Floats:
        """Of each video; NaN for one with nothing to score."""
        counts = self.counts[level]
        with np.errstate(invalid="ignore"):
            return np.asarray(100 * counts.trace(axis1=1, axis2=2) / counts.sum((1, 2)))

    @property
    def calibration_error(self) -> float:
        """The expected calibration error, in percentage points."""
        samples, confidence, right = self.calibration
        return float(100 * np.abs(confidence - right).sum() / samples.sum())


def measure(run: Run, truth: Truth) -> Measures:
    stored, seeds, size = _load(run), run.settings.seeds, len(truth.gestures)
    columns = list(map(run.record["gestures"].index, truth.gestures))
    levels = [level for level in ("frame", "clip", "gesture") if run.scores[level]]
    counts = {level: np.zeros((len(seeds), len(truth.videos), size, size)) for level in levels}
    scores = np.zeros((len(seeds), len(truth.videos), len(FRAME)))
    guesses, delays, calibration = [], [], np.zeros((3, BINS))
    for turn, seed in enumerate(seeds):
        for index, (name, video) in enumerate(zip(truth.names, truth.videos, strict=True)):
            probabilities = stored[f"{seed}/{name}"][:, columns]
            guesses.append(guess := probabilities.argmax(1))
            pairs = video.pairs(probabilities, guess)
            for level in levels:
                np.add.at(counts[level][turn, index], pairs[level], 1)
            if "frame" in levels and len(video.scored):
                scores[turn, index] = _frame_scores(
                    video, guess, counts["frame"][turn, index], truth
                )
                delays.append(video.delays(guess))
                calibration += _bins(probabilities[video.scored], *pairs["frame"])
    ahead_s = run.record["lookahead_s"]  # None for a model that waits for the whole video
    waited_s = (
        np.empty(0)
        if ahead_s is None
        else np.concatenate([[], *delays]) / float(truth.fps) + ahead_s
    )
    return Measures(
        samples=_samples(scores.mean(0), counts, truth),
        counts={level: found.sum(0) for level, found in counts.items()},
        guesses=guesses[: len(truth.videos)],
        delays_s=waited_s,
        calibration=calibration,
    )


def _samples(scores: Floats, counts: Mapping[str, Floats], truth: Truth) -> dict[str, Sample]:
    samples = {}
    if "frame" in counts:
        lengths = np.array([len(video.scored) for video in truth.videos])
        for metric, values in zip(FRAME, scores.T, strict=True):
            samples[metric.key] = Sample.of(values, truth.units, lengths > 0)
        samples[POOLED.key] = Sample.of(scores[:, 0], truth.units, lengths)
    for metrics in (CLIP, GESTURE):
        if (found := counts.get(metrics[0].level)) is not None:
            shares, weights = _shares_of_folds(found, truth.folds)
            for metric, values in zip(metrics, shares.T, strict=True):
                samples[metric.key] = Sample.of(values, truth.units, weights)
    return samples


def _shares_of_folds(counts: Floats, folds: Ints) -> tuple[Floats, Floats]:
    """Scores of whole folds, as weighted scores of videos that have the same mean.

    A video gets its fold's score, moved by how much leaving it out would change that (its centred
    jackknife value). So a fold of one subject gives that subject exactly the fold's score.
    """
    values, weights = np.zeros((len(folds), len(CLIP))), np.zeros(len(folds))
    members = defaultdict(list)
    for video in np.flatnonzero(counts.sum((0, 2, 3))):
        members[folds[video]].append(video)
    for videos in members.values():
        whole = counts[:, videos].sum(1, keepdims=True)
        without = _classification(whole - counts[:, videos]).mean(0)
        moved = (len(videos) - 1) * (without.mean(0) - without)
        values[videos], weights[videos] = _classification(whole).mean(0) + moved, 1 / len(videos)
    return values, weights


def _classification(counts: Floats) -> Floats:
    """`classification_scores` of many confusion matrices at once: (..., G, G) to (..., 4)."""
    hits, true, predicted = counts.diagonal(axis1=-2, axis2=-1), counts.sum(-1), counts.sum(-2)
    present = np.maximum((true + predicted > 0).sum(-1), 1)
    divisors = (predicted, true, (true + predicted) / 2)
    macros = [(hits / np.maximum(divisor, 1)).sum(-1) / present for divisor in divisors]
    accuracy = hits.sum(-1) / np.maximum(true.sum(-1), 1)
    return np.asarray(100 * np.stack([accuracy, *macros], -1))


def _frame_scores(video: Video, guess: Ints, counts: Floats, truth: Truth) -> list[float]:
    predicted = [truth.gestures[number] for number in guess.tolist()]
    scores = segment_scores(video.names, predicted, truth.background)
    scores["accuracy"], _, _, scores["macro_f1"] = _classification(counts)
    return [scores[metric.score] for metric in FRAME]


def _bins(probabilities: Probabilities, true: Ints, guess: Ints) -> Floats:
    confidence = probabilities.max(1)
    bins = np.clip((np.nan_to_num(confidence) * BINS).astype(int), 0, BINS - 1)
    return np.array([np.bincount(bins, w, BINS) for w in (None, confidence, true == guess)], float)


def _load(run: Run) -> dict[str, Probabilities]:
    try:
        return load_file(run.path / PROBABILITIES)
    except (OSError, SafetensorError):
        raise FeatbankError(f"{run.path}: damaged. Delete it, and train it again.") from None
