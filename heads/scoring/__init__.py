"""Scores, all in percent."""

from collections.abc import Mapping, Sequence

from featbank.timeline import Segment
from heads.predictions import Predictions
from heads.scoring.classification import Scores, classification_scores, mean_scores
from heads.scoring.clips import clip_pairs, gesture_pairs
from heads.scoring.frames import frame_scores

__all__ = ["Scores", "score_folds"]


def score_folds(
    folds: Sequence[Mapping[str, Predictions]],
    truth: Mapping[str, Sequence[Segment]],
    background: str | None = None,
) -> dict[str, Scores]:
    """Frame scores over all the held-out videos; clip and gesture scores as means over folds."""
    videos = [
        (predictions.timeline.labels(truth[video]), predictions.labels)
        for fold in folds
        for video, predictions in fold.items()
    ]
    scores = frame_scores(videos, background)
    for level, pairs_of in (("clip", clip_pairs), ("gesture", gesture_pairs)):
        pairs = [[p for v in fold for p in pairs_of(fold[v], truth[v])] for fold in folds]
        scores[level] = mean_scores([classification_scores(found) for found in pairs if found])
    return scores
