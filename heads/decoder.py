"""Decoding with what is known of gesture order: a hidden Markov model on a head's answers."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from featbank.timeline import Segment

Doubles = NDArray[np.float64]

# The share of changes that may go to any gesture, however many videos keep to one order. With
# less, the best path would explain a skipped gesture by inventing it for a moment.
SURPRISE = 0.1
UNSEEN = 0.1  # how often each change counts as seen already
ONLINE_POWER, OFFLINE_POWER = 60.0, 5.0  # to which a second of a head's probabilities is raised
FLOOR = 1e-100
MAX_LAG_S = 2  # waiting longer changes next to nothing


def learn_transitions(
    labels: Iterable[Sequence[Segment]], gestures: Sequence[str], fps: Fraction
) -> Doubles:
    """The chance that the next row shows each gesture (columns), given this row's (rows).

    The diagonal comes from each gesture's mean duration, and the rest from what followed it.
    """
    number = {gesture: index for index, gesture in enumerate(gestures)}
    videos = [
        sorted(
            (float(s.start_s), float(s.end_s), number[s.label]) for s in found if s.label in number
        )
        for found in labels
    ]
    segments = [segment for found in videos for segment in found]
    lengths_s = np.array([end_s - start_s for start_s, end_s, _ in segments])
    # A longer gap could hide a gesture that has no label, or one outside the budget.
    max_gap_s = float(np.quantile(lengths_s, 0.1)) / 2 if segments else 0
    follows = np.full((len(gestures), len(gestures)), UNSEEN)
    for (_, end_s, before), (start_s, _, after) in (p for found in videos for p in pairwise(found)):
        follows[before, after] += start_s - end_s <= max_gap_s
    np.fill_diagonal(follows, 0)
    others = (1 - np.eye(len(gestures))) / max(len(gestures) - 1, 1)
    kinds = np.array([kind for _, _, kind in segments], int)
    rows = np.bincount(kinds, lengths_s * float(fps), len(gestures))
    leaves = np.minimum(np.bincount(kinds, minlength=len(gestures)).clip(1) / (rows + 1), 0.5)
    usual = follows / np.maximum(follows.sum(1, keepdims=True), UNSEEN)
    shares = (1 - SURPRISE) * usual + SURPRISE * others
    transitions: Doubles = np.diag(1 - leaves) + leaves[:, None] * shares
    return transitions


def evidence_power(fps: Fraction, lag: int | None) -> float:
    """Of one row. Online, doubting the head makes each answer late; waiting makes doubt cheap."""
    waited_s = math.inf if lag is None else float(lag / fps)
    return max(ONLINE_POWER / (1 + 5 * waited_s), OFFLINE_POWER) / float(fps)


class Filter:
    """Each row's gesture, given all the rows up to `lag` after it. Its state does not grow."""

    def __init__(self, transitions: Doubles, power: float, lag: int) -> None:
        self._transitions, self._power, self._lag = transitions, power, lag
        self._belief = np.ones(len(transitions))
        self._waiting = np.empty((0, 2, len(transitions)))  # each row's belief and evidence

    def extend(self, probabilities: Doubles) -> Doubles:
        """Gives log scores for the rows that have now waited long enough."""
        evidence = _evidence(probabilities, self._power)
        beliefs = np.empty_like(evidence)
        for row, seen in enumerate(evidence):
            joint = self._belief * seen
            beliefs[row] = joint / joint.sum()
            self._belief = beliefs[row] @ self._transitions
        rows = np.concatenate([self._waiting, np.stack([beliefs, evidence], axis=1)])
        ready = max(len(rows) - self._lag, 0)
        later = np.ones((ready, len(self._belief)))
        for ahead in range(self._lag, 0, -1):
            later = (later * rows[ahead : ahead + ready, 1]) @ self._transitions.T
            later /= later.sum(1, keepdims=True)
        self._waiting = rows[ready:]
        scores: Doubles = np.log(rows[:ready, 0] * later)
        return scores

    def finish(self) -> Doubles:
        return self.extend(np.ones((self._lag, len(self._belief))))


def viterbi(transitions: Doubles, power: float, probabilities: Doubles) -> Doubles:
    """The log score of the best path through each gesture at each row.

    The rows' largest scores trace the best path of all.
    """
    steps, evidence = np.log(transitions), np.log(_evidence(probabilities, power))
    before, after = np.zeros_like(evidence), np.zeros_like(evidence)
    for row in range(1, len(evidence)):
        before[row] = ((before[row - 1] + evidence[row - 1])[:, None] + steps).max(0)
        after[-row - 1] = (steps + after[-row] + evidence[-row]).max(1)
    scores: Doubles = before + evidence + after
    scores -= scores.max()
    return scores


def _evidence(probabilities: Doubles, power: float) -> Doubles:
    relative = probabilities / probabilities.max(1, keepdims=True)
    evidence: Doubles = np.maximum(relative**power, FLOOR)
    return evidence
