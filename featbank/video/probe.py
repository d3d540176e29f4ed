"""A video's length, rate and wholeness, from its packets and without decoding."""

import heapq
from array import array
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from featbank.errors import VideoError
from featbank.files import file_sha256
from featbank.video.clock import RESET_BACK_S, Clock, stores_display_times
from featbank.video.container import RECOPY, nominal_fps, open_video
from featbank.video.facts import VideoFacts

MAX_DRIFT_S = 0.1  # of a frame from where a steady rate would put it
MAX_SHORTFALL_S = 0.5  # of the length found, against the length declared
REORDER_FRAMES = 32  # codecs send a frame at most 16 places from where it is shown


def probe(path: Path) -> VideoFacts:
    with open_video(path) as (container, stream):
        clock = Clock(container, stream)
        times_s = array("d", (float(clock.advance(*stamp)) for stamp in _stamps(container, stream)))
        check_whole(path, container, stream, clock.end_s)
        fps = nominal_fps(stream)
    if abs(len(times_s) / fps - clock.end_s) > MAX_DRIFT_S:  # the header's rate is not the truth
        fps = (len(times_s) / clock.end_s).limit_denominator(1001)
    drift_s = np.abs(np.asarray(times_s) - np.arange(len(times_s)) / float(fps)).max()
    return VideoFacts(
        fingerprint=file_sha256(path),
        fps=fps,
        duration_s=clock.end_s,
        steady=bool(drift_s <= max(MAX_DRIFT_S, 1 / fps)),
    )


def check_whole(
    path: Path, container: InputContainer, stream: VideoStream, found_s: Fraction
) -> None:
    """Refuse a video that is shorter than its header says."""
    if not found_s:
        raise VideoError(f"{path}: the video is truncated: it holds no frame. {RECOPY}")
    declared_s = _declared_s(container, stream)
    if declared_s - found_s > max(MAX_SHORTFALL_S, float(2 / nominal_fps(stream))):
        raise VideoError(
            f"{path}: the video is truncated: it declares {declared_s:.1f} s, "
            f"but only {float(found_s):.1f} s can be read. {RECOPY}"
        )


def _stamps(container: InputContainer, stream: VideoStream) -> Iterator[tuple[int | None, int]]:
    """Each frame's stamp and duration, in the order shown."""
    packets = (p for p in container.demux(stream) if p.size and not p.is_discard)
    if not stores_display_times(container):
        yield from ((packet.dts, packet.duration or 0) for packet in packets)
        return
    waiting: list[tuple[int, int]] = []
    reset = RESET_BACK_S / Fraction(stream.time_base or 1)
    previous, step = 0, 0
    for packet in packets:
        # A packet with no stamp at all follows the one before it.
        order = packet.dts if packet.dts is not None else previous + step
        if order < previous - reset:
            yield from sorted(waiting)
            waiting.clear()
        previous, step = order, packet.duration or 0
        heapq.heappush(waiting, (order if packet.pts is None else packet.pts, step))
        if len(waiting) > REORDER_FRAMES:
            yield heapq.heappop(waiting)
    yield from sorted(waiting)


def _declared_s(container: InputContainer, stream: VideoStream) -> float:
    """The length in the header, or 0 for formats that only estimate it."""
    formats, unit_s = container.format.name.split(","), stream.time_base or 0
    if "avi" in formats:  # the duration of a cut AVI is scaled down to fit, but not its count
        return float(stream.frames * unit_s)
    if "mp4" in formats:
        return float((stream.duration or 0) * unit_s)
    if "matroska" in formats:  # both of these are end times
        start_s = float((stream.start_time or 0) * unit_s)
        if tag := stream.metadata.get("DURATION"):
            hours, minutes, seconds = map(float, tag.split(":"))
            return 3600 * hours + 60 * minutes + seconds - start_s
        if len(container.streams) == 1:
            return (container.duration or 0) / 1e6 - start_s
    return 0
