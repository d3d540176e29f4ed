"""Scores of a labelling of every sample: accuracy, edit score and segmental F1."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import eq

import numpy as np

from heads.scoring.classification import Pair, Scores, classification_scores, mean_scores

OVERLAPS = (10, 25, 50)
Labels = Sequence[str | None]
Span = tuple[str, int, int]  # a gesture, its first sample, and the sample after its last


def frame_scores(
    videos: Iterable[tuple[Labels, Labels]], background: str | None = None
) -> dict[str, Scores]:
    """`frame` (means over videos) and `frame_pooled`, from each video's truth and prediction.

    Samples with no true label are not scored. `background` counts towards accuracy and macro F1,
    but forms no segments.
    """
    per_video = []
    all_pairs: list[Pair] = []
    all_hits, all_spans = dict.fromkeys(OVERLAPS, 0), 0
    for truth, predicted in videos:
        pairs = [(t, p) for t, p in zip(truth, predicted, strict=True) if t is not None]
        if not pairs:
            continue
        edit, hits, count = _segments(truth, predicted, background)
        per_video.append(_frame_wise(pairs) | {"edit": edit} | _segmental_f1(hits, count))
        all_pairs += pairs
        all_hits = {overlap: all_hits[overlap] + hits[overlap] for overlap in OVERLAPS}
        all_spans += count
    pooled = _frame_wise(all_pairs) | _segmental_f1(all_hits, all_spans) if all_pairs else {}
    return {"frame": mean_scores(per_video), "frame_pooled": pooled}


def segment_scores(truth: Labels, predicted: Labels, background: str | None = None) -> Scores:
    """One video's edit score and segmental F1."""
    edit, hits, count = _segments(truth, predicted, background)
    return {"edit": edit} | _segmental_f1(hits, count)


def men_scores(videos: Iterable[tuple[Labels, Labels]], window: int) -> Scores:
    """The online accuracy of Men et al.: right frames over all frames but the first window's.

    An unlabelled frame stays in the divisor, as their formula has it.
    """
    return mean_scores(
        [
            {"accuracy": 100 * sum(map(eq, truth[window:], guess[window:])) / (len(truth) - window)}
            for truth, guess in videos
            if len(truth) > window
        ]
    )


def _frame_wise(pairs: Sequence[Pair]) -> Scores:
    scores = classification_scores(pairs)
    return {key: scores[key] for key in ("accuracy", "macro_f1")}


def _segments(
    truth: Labels, predicted: Labels, background: str | None
) -> tuple[float, dict[int, int], int]:
    """The edit score, the hits at each overlap, and the number of segments, true and predicted."""
    scored = [None if t is None else p for t, p in zip(truth, predicted, strict=True)]
    true_spans, spans = _spans(truth, background), _spans(scored, background)
    edit = _edit([span[0] for span in true_spans], [span[0] for span in spans])
    return edit, _hits(true_spans, spans), len(true_spans) + len(spans)


def _spans(labels: Labels, background: str | None) -> list[Span]:
    spans, start = [], 0
    for label, run in groupby(labels):
        stop = start + len(list(run))
        if label is not None and label != background:
            spans.append((label, start, stop))
        start = stop
    return spans


def _edit(truth: list[str], predicted: list[str]) -> float:
    """100 × (1 - Levenshtein distance / the longer length), a row of the table at a time."""
    others, steps = np.array(predicted, dtype=str), np.arange(len(predicted) + 1)
    row = steps
    for gesture in truth:
        row = np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (others != gesture)))
        row = np.minimum.accumulate(row - steps) + steps  # insertions
    return 100 * (1 - int(row[-1]) / max(len(truth), len(predicted), 1))


def _hits(truth: list[Span], predicted: list[Span]) -> dict[int, int]:
    """At each overlap, the true segments that are the best match of some predicted one."""
    if not truth or not predicted:
        return dict.fromkeys(OVERLAPS, 0)
    gestures, starts, stops = map(np.array, zip(*truth, strict=True))
    guess, start, stop = (np.array(column)[:, None] for column in zip(*predicted, strict=True))
    shared = (np.minimum(stops, stop) - np.maximum(starts, start)) * (gestures == guess)
    union = np.maximum(stops, stop) - np.minimum(starts, start)
    each, best = np.arange(len(predicted)), np.argmax(shared / union, 1)
    shared, union = shared[each, best], union[each, best]
    return {overlap: len(set(best[100 * shared >= overlap * union])) for overlap in OVERLAPS}


def _segmental_f1(hits: dict[int, int], spans: int) -> Scores:
    """2 TP + FP + FN is the number of segments, true and predicted."""
    return {f"f1@{k}": 200 * hits[k] / spans if spans else 100.0 for k in OVERLAPS}
