"""The clip and gesture levels of Gazis et al. (2022). Both use the true gesture boundaries."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from featbank.timeline import Segment, Timeline
from heads.predictions import Predictions
from heads.scoring.classification import Pair

CLIP_SPAN_S = Fraction(14, 5)  # from first to last of 15 samples at 5 fps
CLIP_STEP_S = Fraction(3, 5)


def clip_ends(timeline: Timeline, segment: Segment) -> range:
    """The last sample of each clip that lies wholly inside a gesture."""
    span, step = round(CLIP_SPAN_S * timeline.fps), round(CLIP_STEP_S * timeline.fps)
    return timeline.samples_in(segment)[span :: max(step, 1)]


def clip_pairs(predictions: Predictions, truth: Sequence[Segment]) -> Iterator[Pair]:
    """A clip's prediction is the one at its last sample."""
    labels = predictions.labels
    for segment in truth:
        yield from ((segment.label, labels[k]) for k in clip_ends(predictions.timeline, segment))


def gesture_pairs(predictions: Predictions, truth: Sequence[Segment]) -> Iterator[Pair]:
    """A gesture's prediction sums its clips, or its own samples if it is too short for one."""
    timeline = predictions.timeline
    for segment in truth:
        own = timeline.samples_in(segment)
        samples = clip_ends(timeline, segment) or own or [max(own.start - 1, 0)]
        best = predictions.probabilities[list(samples)].sum(0).argmax()
        yield segment.label, predictions.gestures[best]
