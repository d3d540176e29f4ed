"""Sampling a video by time."""

import math
from collections.abc import Generator, Iterator, Mapping
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from featbank.geometry import Crop, Size, parse_crop, parse_size
from featbank.timeline import Number, parse_fps
from featbank.video.clock import Clock, stores_display_times
from featbank.video.container import open_video
from featbank.video.facts import Reading
from featbank.video.images import image_rate, read_image
from featbank.video.packets import Packets
from featbank.video.parts import is_image_folder, parts_of
from featbank.video.picture import Converter
from featbank.video.probe import probe

SLACK_S = Fraction(1, 1000)  # some containers round their timestamps to milliseconds

# A frame, or the image that holds it, with the time before which samples show it.
Shown = Iterator[tuple[av.VideoFrame | Path, Fraction]]


def sample_frames(
    path: str | Path,
    fps: Number = 5,
    size: Size = 224,
    *,
    crop: Crop | Mapping[str, float] | None = None,
    image_fps: Number | None = None,
    accept_truncated: bool = False,
    threads: int = 1,
) -> Generator[NDArray[np.uint8]]:
    """Yield upright RGB frames of shape (height, width, 3), scaled whole unless there is a `crop`.

    Sample k is the last frame at or before k / fps + 1 ms, counted from the first frame. There
    is one for every k / fps before the video's end. `fps` is a rate or 'native'. `path` is a
    file, a DVD's folder, or a folder of numbered images, `image_fps` of which make a second.
    """
    path = Path(path)
    reading = Reading(
        image_fps=None if image_fps is None else parse_fps(image_fps),
        accept_truncated=accept_truncated,
    )
    rate = probe(path, reading).fps if fps == "native" else parse_fps(fps)
    convert = Converter(
        *parse_size(size), crop if isinstance(crop, Crop) else parse_crop(crop or {})
    )
    shown = _images(path, reading) if is_image_folder(path) else _frames(path, reading, threads)
    done = 0
    for frame, until_s in shown:
        if (count := math.ceil(until_s * rate) - done) > 0:
            picture = convert(read_image(frame) if isinstance(frame, Path) else frame)
            yield from (picture.copy() for _ in range(count))
            done += count


def _frames(path: Path, reading: Reading, threads: int) -> Shown:
    with open_video(path) as (container, stream):
        stream.thread_count, stream.thread_type = threads, "AUTO"
        clock, by_pts = Clock(container, stream), stores_display_times(container)
        packets, last = Packets(path, container, stream), None
        for frame in chain.from_iterable(map(stream.decode, chain(packets, [None]))):
            time_s = clock.advance(frame.pts if by_pts else frame.dts, frame.duration)
            if last is not None:
                yield last, time_s - SLACK_S
            last = frame
        packets.check_whole(clock.end_s, accept_truncated=reading.accept_truncated)
        if last is not None:
            yield last, clock.end_s


def _images(folder: Path, reading: Reading) -> Shown:
    fps, images = image_rate(folder, reading), parts_of(folder)
    for count, image in enumerate(images, start=1):
        yield image, count / fps - SLACK_S * (count < len(images))
