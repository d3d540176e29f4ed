"""Accuracy, and precision, recall and F1 averaged over gestures."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

Scores = dict[str, float]
Pair = tuple[str, str | None]  # the true gesture, and the predicted one if there is any


def classification_scores(pairs: Iterable[Pair] | Counter[Pair]) -> Scores:
    """Macro means run over the gestures that are true or predicted; 0/0 counts as 0."""
    true, predicted, hits = (Counter[str | None]() for _ in range(3))
    for (truth, guess), count in Counter(pairs).items():
        true[truth] += count
        predicted[guess] += count
        hits[truth] += count * (truth == guess)
    gestures = [gesture for gesture in {*true, *predicted} if gesture is not None]
    return {
        "accuracy": 100 * hits.total() / true.total(),
        "macro_precision": fmean(100 * hits[g] / max(predicted[g], 1) for g in gestures),
        "macro_recall": fmean(100 * hits[g] / max(true[g], 1) for g in gestures),
        "macro_f1": fmean(200 * hits[g] / (true[g] + predicted[g]) for g in gestures),
    }


def mean_scores(scores: Sequence[Scores]) -> Scores:
    return {key: fmean(each[key] for each in scores) for key in (scores[0] if scores else ())}
