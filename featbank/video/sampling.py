"""Sampling a video by time."""

import math
from collections.abc import Generator
from fractions import Fraction
from itertools import repeat
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from featbank.geometry import Size, parse_size
from featbank.timeline import Number, parse_fps
from featbank.video.clock import Clock, stores_display_times
from featbank.video.container import open_video
from featbank.video.picture import Converter
from featbank.video.probe import check_whole, probe

SLACK_S = Fraction(1, 1000)  # some containers round their timestamps to milliseconds


def sample_frames(
    path: str | Path, fps: Number = 5, size: Size = 224, *, threads: int = 1
) -> Generator[NDArray[np.uint8]]:
    """Yield upright RGB frames of shape (height, width, 3), scaled whole and never cropped.

    Sample k is the last frame at or before k / fps + 1 ms, counted from the first frame. There
    is one for every k / fps before the video's end. `fps` is a rate or 'native'.
    """
    path = Path(path)
    rate = probe(path).fps if fps == "native" else parse_fps(fps)
    convert = Converter(*parse_size(size))
    shown: av.VideoFrame | None = None
    done = 0

    def samples_before(time_s: Fraction) -> list[NDArray[np.uint8]]:
        nonlocal done
        count = math.ceil(time_s * rate) - done
        if shown is None or count <= 0:
            return []
        done += count
        return list(repeat(convert(shown), count))

    with open_video(path) as (container, stream):
        stream.thread_count, stream.thread_type = threads, "AUTO"
        clock, by_pts = Clock(container, stream), stores_display_times(container)
        for frame in container.decode(stream):
            time_s = clock.advance(frame.pts if by_pts else frame.dts, frame.duration)
            yield from map(np.copy, samples_before(time_s - SLACK_S))
            shown = frame
        check_whole(path, container, stream, clock.end_s)
        yield from map(np.copy, samples_before(clock.end_s))
