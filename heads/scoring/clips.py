"""The clip and gesture levels of Gazis et al. (2022). Both use the true gesture boundaries."""

from collections.abc import Iterator, Sequence

from featbank.clips import clip_ends
from featbank.timeline import Segment
from heads.predictions import Predictions
from heads.scoring.classification import Pair


def clip_pairs(predictions: Predictions, truth: Sequence[Segment]) -> Iterator[Pair]:
    """A clip's prediction is the one at its last sample."""
    labels = predictions.labels
    for segment in truth:
        yield from ((segment.label, labels[k]) for k in clip_ends(predictions.timeline, segment))


def gesture_pairs(predictions: Predictions, truth: Sequence[Segment]) -> Iterator[Pair]:
    """A gesture's prediction sums its clips, or its own samples if it is too short for one."""
    timeline = predictions.timeline
    for segment in truth:
        samples = clip_ends(timeline, segment) or timeline.samples_for(segment)
        best = predictions.probabilities[list(samples)].sum(0).argmax()
        yield segment.label, predictions.gestures[best]
