"""The clips of Gazis et al. (2022): 15 samples at 5 fps, 3 apart, wholly inside one gesture."""

from fractions import Fraction

from featbank.geometry import Geometry
from featbank.timeline import Segment, Timeline

CLIP_SPAN_S = Fraction(14, 5)  # from the first sample to the last
CLIP_STEP_S = Fraction(3, 5)
CLIP_FRAMES, CLIP_VOLUMES = 15, 8


def clip_ends(timeline: Timeline, segment: Segment) -> range:
    """The last sample of each clip in a gesture."""
    span, step = round(CLIP_SPAN_S * timeline.fps), round(CLIP_STEP_S * timeline.fps)
    return timeline.samples_in(segment)[span :: max(step, 1)]


def clip_rows(geometry: Geometry) -> int:
    """The rows that the paper's heads read: a clip's volumes, or its frames."""
    return CLIP_FRAMES if geometry.frames == 1 else CLIP_VOLUMES
