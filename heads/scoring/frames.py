"""Scores of a labelling of every sample: accuracy, edit score and segmental F1."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import eq

from rapidfuzz.distance import Levenshtein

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
    all_pairs = Counter[Pair]()
    all_hits, all_spans = dict.fromkeys(OVERLAPS, 0), 0
    for truth, predicted in videos:
        counts = Counter(zip(truth, predicted, strict=True))
        pairs = Counter({(t, p): count for (t, p), count in counts.items() if t is not None})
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


def _frame_wise(pairs: Counter[Pair]) -> Scores:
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
    """100 × (1 - Levenshtein distance / the longer length)."""
    numbers = {gesture: number for number, gesture in enumerate({*truth, *predicted})}
    distance = Levenshtein.distance(*([numbers[g] for g in found] for found in (truth, predicted)))
    return 100 * (1 - distance / max(len(truth), len(predicted), 1))


def _hits(truth: list[Span], predicted: list[Span]) -> dict[int, int]:
    """At each overlap, the true segments that are the best match of some predicted one."""
    starts, stops = [span[1] for span in truth], [span[2] for span in truth]
    hits: dict[int, set[int]] = {overlap: set() for overlap in OVERLAPS}
    for guess, start, stop in predicted:
        matches = [
            (
                min(stops[k], stop) - max(starts[k], start),
                max(stops[k], stop) - min(starts[k], start),
                k,
            )
            for k in range(bisect_right(stops, start), bisect_left(starts, stop))
            if truth[k][0] == guess
        ]
        shared, union, best = max(matches, key=lambda m: m[0] / m[1], default=(0, 1, 0))
        for overlap in (overlap for overlap in OVERLAPS if 100 * shared >= overlap * union):
            hits[overlap].add(best)
    return {overlap: len(found) for overlap, found in hits.items()}


def _segmental_f1(hits: dict[int, int], spans: int) -> Scores:
    """2 TP + FP + FN is the number of segments, true and predicted."""
    return {f"f1@{k}": 200 * hits[k] / spans if spans else 100.0 for k in OVERLAPS}
