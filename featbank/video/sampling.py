"""Sampling a video by time."""

import logging
import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.video.stream import VideoStream
from numpy.typing import NDArray

from featbank.cores import usable_cores
from featbank.geometry import Crop, Geometry, Size, parse_crop, parse_size
from featbank.timeline import Number, parse_fps
from featbank.video.clock import SLACK_S, Clock, stores_display_times
from featbank.video.container import open_video
from featbank.video.doubts import Damage, Doubt, check_frame, undamaged
from featbank.video.facts import Reading
from featbank.video.images import image_rate, read_image
from featbank.video.packets import Packets
from featbank.video.parts import is_image_folder, parts_of
from featbank.video.picture import Converter, Pictures
from featbank.video.probe import probe
from featbank.video.sharing import Sample, in_pieces

log = logging.getLogger(__name__)
MAX_THREADS = 32  # one thread reads the packets for all, and cannot feed more
MAX_CODEC_THREADS = 16  # as FFmpeg advises

# A frame, or the image that holds it, with the time before which samples show it.
Shown = tuple[av.VideoFrame | Path, Fraction]


def sample_frames(
    path: str | Path,
    fps: Number = 5,
    size: Size = 224,
    *,
    crop: Crop | Mapping[str, float] | None = None,
    image_fps: Number | None = None,
    accept_truncated: bool = False,
    threads: int = 0,
) -> Generator[NDArray[np.uint8]]:
    """Yield upright RGB frames of shape (height, width, 3), scaled whole unless there is a `crop`.

    Sample k is the last frame at or before k / fps + 1 ms, counted from the first frame. There
    is one for every k / fps before the video's end. `fps` is a rate or 'native'. `path` is a
    file, a DVD's folder, or a folder of numbered images, `image_fps` of which make a second.
    `threads` decode it, by default one for each core.
    """
    path = Path(path)
    reading = Reading(
        image_fps=None if image_fps is None else parse_fps(image_fps),
        accept_truncated=accept_truncated,
    )
    rate = probe(path, reading).fps if fps == "native" else parse_fps(fps)
    height, width = parse_size(size)
    edges = crop if isinstance(crop, Crop) else parse_crop(crop or {})
    geometry = Geometry(fps=rate, frames=1, stride=1, height=height, width=width, crop=edges)
    for _, (picture,) in samples(path, reading, rate, [geometry], threads):
        yield picture


def samples(
    path: Path,
    reading: Reading,
    fps: Fraction,
    geometries: Sequence[Geometry],
    threads: int,
    gpu: int | None = None,
) -> Generator[Sample]:
    """Every sample, by the fastest way that proves right. 0 `threads` are one for each core.

    Where a way raises a doubt, a plainer one takes over at that very sample. The last has none:
    one thread decodes every frame.
    """
    threads, done = min(threads or usable_cores(), MAX_THREADS), 0

    def plainly() -> Generator[Sample]:
        sampler = Sampler(fps, geometries, done)
        for shown in shown_frames(path, reading, threads):
            yield from ((None, pictures) for pictures in sampler.take(*shown))

    way = in_pieces(path, reading, fps, geometries, threads, gpu)
    if is_image_folder(path):
        way = plainly()
    while True:
        try:
            with closing(way):
                for sample in way:
                    yield sample
                    done += 1
            return
        except Doubt as doubt:
            log.debug("%s: decoding every frame for sample %d on: %s.", path, done, doubt)
            threads = 1 if isinstance(doubt, Damage) else threads
            way = plainly()


class Sampler:
    """Picks samples from frames as they are shown, in the size and crop of each geometry."""

    def __init__(self, fps: Fraction, geometries: Sequence[Geometry], done: int = 0) -> None:
        self._fps, self._done = fps, done
        self._converters = [Converter(g.height, g.width, g.crop) for g in geometries]

    def take(self, frame: av.VideoFrame | Path, until_s: Fraction) -> Iterator[Pictures]:
        """Every sample before `until_s` that no earlier frame has given."""
        if (count := math.ceil(until_s * self._fps) - self._done) > 0:
            self._done += count
            decoded = read_image(frame) if isinstance(frame, Path) else frame
            pictures = [convert(decoded) for convert in self._converters]
            yield from ([picture.copy() for picture in pictures] for _ in range(count))


def shown_frames(path: Path, reading: Reading, threads: int = 1) -> Generator[Shown]:
    """Every frame of a video. The last is shown until the video's end."""
    return _images(path, reading) if is_image_folder(path) else _frames(path, reading, threads)


def _frames(path: Path, reading: Reading, threads: int) -> Generator[Shown]:
    with open_video(path) as (container, stream):
        clock, by_pts = Clock(container, stream), stores_display_times(container)
        packets, last = Packets(path, container, stream), None
        for frame in _decoded(stream, packets, threads):
            time_s = clock.advance(frame.pts if by_pts else frame.dts, frame.duration)
            if last is not None:
                yield last, time_s - SLACK_S
            last = frame
        packets.check_whole(clock.end_s, accept_truncated=reading.accept_truncated)
        if last is not None:
            yield last, clock.end_s


def _decoded(stream: VideoStream, packets: Packets, threads: int) -> Iterator[av.VideoFrame]:
    """Threads patch up damage differently each time, so they must meet none."""
    stream.thread_count, stream.thread_type = min(threads, MAX_CODEC_THREADS), "AUTO"
    frames = chain.from_iterable(map(stream.decode, chain(packets, [None])))
    if threads == 1:
        yield from frames
    else:
        with undamaged():
            yield from map(check_frame, frames)


def _images(folder: Path, reading: Reading) -> Generator[Shown]:
    fps, images = image_rate(folder, reading), parts_of(folder)
    for count, image in enumerate(images, start=1):
        yield image, count / fps - SLACK_S * (count < len(images))
