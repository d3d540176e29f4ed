"""Predictions as a person reads them: gestures without flicker, and where the model is unsure."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from featbank.timeline import Segment
from heads.predictions import Predictions

UNSURE_BELOW = 0.6
UNSURE_FOR_S = 1  # a shorter doubt is usually about just when one gesture gives way to the next


@dataclass(frozen=True)
class Stretches:
    gestures: list[Segment]  # which cover the whole video
    uncertain: list[Segment]  # each labelled with the gesture that it mostly shows
    confidence: NDArray[np.float32]  # at each sample, in the gesture that `gestures` has there


def stretches_of(
    predictions: Predictions,
    duration_s: Fraction,
    brief_s: float,
    unsure_below: float = UNSURE_BELOW,
) -> Stretches:
    """A gesture that lasts under `brief_s` goes to the neighbour that is likelier there."""
    fps, probabilities = predictions.timeline.fps, predictions.probabilities
    shown = _steadied(probabilities, float(brief_s * fps))
    confidence = probabilities[np.arange(len(shown)), shown]

    def segment(start: int, stop: int) -> Segment:
        gesture = predictions.gestures[np.bincount(shown[start:stop]).argmax()]
        return Segment(start / fps, min(stop / fps, duration_s), gesture)

    doubts: list[range] = []
    for run in (
        run for run in _runs(confidence < unsure_below) if confidence[run[0]] < unsure_below
    ):
        is_near = doubts and run.start - doubts[-1].stop < UNSURE_FOR_S * fps / 2
        doubts.append(range(doubts.pop().start, run.stop) if is_near else run)
    return Stretches(
        [segment(run.start, run.stop) for run in _runs(shown)],
        [segment(run.start, run.stop) for run in doubts if len(run) >= UNSURE_FOR_S * fps],
        confidence,
    )


def _steadied(probabilities: NDArray[np.float32], min_samples: float) -> NDArray[np.intp]:
    """Each sample's gesture. The briefest runs go first, so that they never split a longer one."""
    shown: NDArray[np.intp] = probabilities.argmax(1)
    for length in range(1, int(np.ceil(min_samples))):
        for run in list(_runs(shown)):
            sides = [shown[k] for k in (run.start - 1, run.stop) if 0 <= k < len(shown)]
            if len(run) <= length and sides and shown[run.start] not in sides:
                evidence = probabilities[run.start : run.stop].sum(0)
                shown[run.start : run.stop] = max(sides, key=lambda side: evidence[side])
    return shown


def _runs(values: Iterable[object]) -> Iterator[range]:
    start = 0
    for _, run in groupby(values):
        stop = start + len(list(run))
        yield range(start, stop)
        start = stop
