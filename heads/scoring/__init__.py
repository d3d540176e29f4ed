"""Scores, all in percent."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from featbank.timeline import Segment
from heads.predictions import Predictions
from heads.scoring.classification import Pair, Scores, classification_scores, mean_scores
from heads.scoring.clips import clip_pairs, gesture_pairs
from heads.scoring.frames import frame_scores

__all__ = ["Scores", "score_folds", "score_instances"]

Folds = Sequence[Mapping[str, Predictions]]
Truth = Mapping[str, Sequence[Segment]]


def score_folds(
    folds: Folds,
    truth: Truth,
    background: str | None = None,
) -> dict[str, Scores]:
    """Frame scores over all the held-out videos; clip and gesture scores as means over folds."""
    videos = (
        (predictions.timeline.labels(truth[video]), predictions.labels)
        for fold in folds
        for video, predictions in fold.items()
    )
    scores = frame_scores(videos, background)
    levels = {"clip": clip_pairs, "gesture": gesture_pairs}
    return scores | {level: _over_folds(pairs, folds, truth) for level, pairs in levels.items()}


def score_instances(folds: Folds, truth: Truth) -> dict[str, Scores]:
    """For a model that is told where each gesture starts and ends: only gestures are scored."""
    gesture = _over_folds(gesture_pairs, folds, truth)
    return {"frame": {}, "frame_pooled": {}, "clip": {}, "gesture": gesture}


def _over_folds(
    pairs_of: Callable[[Predictions, Sequence[Segment]], Iterable[Pair]], folds: Folds, truth: Truth
) -> Scores:
    pairs = [Counter(pair for v in fold for pair in pairs_of(fold[v], truth[v])) for fold in folds]
    return mean_scores([classification_scores(found) for found in pairs if found])
