"""A video's length, rate and wholeness, from its packets and without decoding."""

import heapq
from array import array
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from featbank.files import digest, file_sha256
from featbank.video.clock import RESET_BACK_S, Clock, stores_display_times
from featbank.video.container import nominal_fps, open_video
from featbank.video.facts import Reading, VideoFacts
from featbank.video.images import image_rate, open_image
from featbank.video.packets import Packets
from featbank.video.parts import is_image_folder, numbered_images, parts_of

MAX_DRIFT_S = 0.1  # of a frame from where a steady rate would put it
REORDER_FRAMES = 32  # codecs send a frame at most 16 places from where it is shown


def probe(path: Path, reading: Reading | None = None) -> VideoFacts:
    reading = reading or Reading()
    if is_image_folder(path):
        return _probe_images(path, image_rate(path, reading))
    with open_video(path) as (container, stream):
        clock, packets = Clock(container, stream), Packets(path, container, stream)
        stamps = _stamps(packets, container, stream)
        times_s = array("d", (clock.tick(*stamp) / clock.ticks_per_s for stamp in stamps))
        packets.check_whole(clock.end_s, accept_truncated=reading.accept_truncated)
        fps = nominal_fps(stream)
    if abs(len(times_s) / fps - clock.end_s) > MAX_DRIFT_S:  # the header's rate is not the truth
        fps = (len(times_s) / clock.end_s).limit_denominator(1001)
    drift_s = np.abs(np.asarray(times_s) - np.arange(len(times_s)) / float(fps)).max()
    return VideoFacts(
        fingerprint=_fingerprint(parts_of(path)),
        fps=fps,
        duration_s=clock.end_s,
        steady=bool(drift_s <= max(MAX_DRIFT_S, 1 / fps)),
    )


def _probe_images(folder: Path, fps: Fraction) -> VideoFacts:
    images = numbered_images(folder)
    for path in images.values():
        with open_image(path):
            pass
    return VideoFacts(
        fingerprint=_fingerprint(list(images.values())),
        fps=fps,
        duration_s=len(images) / fps,
        steady=max(images) <= len(images),  # else they are some of the frames that labels count
        given_rate=True,
    )


def _fingerprint(files: list[Path]) -> str:
    return digest(*map(file_sha256, files)) if len(files) > 1 else file_sha256(files[0])


def _stamps(
    found: Packets, container: InputContainer, stream: VideoStream
) -> Iterator[tuple[int | None, int]]:
    """Each frame's stamp and duration, in the order shown."""
    packets = (packet for packet in found if not packet.is_discard)
    if not stores_display_times(container):
        yield from ((packet.dts, packet.duration or 0) for packet in packets)
        return
    waiting: list[tuple[int, int]] = []
    reset = RESET_BACK_S // Fraction(stream.time_base or 1)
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
