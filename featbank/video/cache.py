"""Sampled frames kept on disk, exactly, so that training decodes each video once."""

import logging
import math
import zlib
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from featbank.files import digest, staging
from featbank.progress import progress
from featbank.video.footage import Footage

log = logging.getLogger(__name__)
Frames = NDArray[np.uint8]


class FrameCache:
    """Gives the same frames whether a video is in it or not. Any thread may read.

    A file holds raw RGB bytes, and has their CRC-32 in its name.
    """

    def __init__(self, folder: Path, limit_bytes: float) -> None:
        self._folder, self._limit_bytes = folder, limit_bytes
        self._checked: dict[str, Path] = {}

    def fill(self, videos: Sequence[Footage], workers: int) -> None:
        """Store as many of the videos as fit, in place of the oldest others."""
        fitting, used = {}, 0
        for video in videos:
            size = video.timeline.count * math.prod(video.frame_shape)
            if _key(video) not in fitting and used + size <= self._limit_bytes:
                fitting[_key(video)] = video
                used += size
        if left_out := len(set(map(_key, videos))) - len(fitting):
            log.info(
                "%d videos do not fit in the frame cache, and will be decoded again and again. "
                "Raise 'cache_gb' in study.toml to train faster.",
                left_out,
            )
        with ThreadPoolExecutor(workers) as pool:
            found = list(pool.map(self._find, fitting.values()))
            missing = [
                video for video, path in zip(fitting.values(), found, strict=True) if not path
            ]
            if missing:
                self._evict(keep=set(fitting), room=self._limit_bytes - used)
                with progress("Decoding", len(missing), "videos") as advance:
                    for _ in pool.map(self._store, missing):
                        advance(1)

    def holds(self, video: Footage) -> bool:
        return self._find(video) is not None

    def stream(self, video: Footage, threads: int = 1) -> Generator[Frames]:
        """Every sample, in order."""
        file = None
        if (path := self._find(video)) is not None:
            with suppress(FileNotFoundError):  # another process needed the room
                file = path.open("rb")
        if file is None:
            yield from video.decode(threads)
            return
        with file:
            while data := file.read(math.prod(video.frame_shape)):
                yield np.frombuffer(data, np.uint8).reshape(video.frame_shape)

    def read(self, video: Footage, samples: NDArray[np.int64]) -> Frames:
        """The samples at these indices, of any shape. An index past the end gives the last."""
        if (path := self._find(video)) is not None:
            with suppress(FileNotFoundError):  # another process needed the room
                stored = np.memmap(path, np.uint8, "r").reshape(-1, *video.frame_shape)
                return np.take(np.asarray(stored), samples, axis=0, mode="clip")
        frames = np.empty((*samples.shape, *video.frame_shape), np.uint8)
        wanted, last = set(samples.flat), samples.max()
        for index, frame in enumerate(video.decode()):
            if index in wanted:
                frames[samples == index] = frame
            if index == last:
                return frames
        frames[samples > index] = frame
        return frames

    def _find(self, video: Footage) -> Path | None:
        key = _key(video)
        if key in self._checked and self._checked[key].exists():
            return self._checked[key]
        for path in self._folder.glob(f"{key}.*.rgb"):
            with suppress(OSError):
                if path.name == _name(key, _checksum(path)):
                    return self._checked.setdefault(key, path)
                path.unlink()
        return None

    def _store(self, video: Footage) -> None:
        checksum = 0
        try:
            with staging(self._folder) as staged:
                with (staged / "frames").open("wb") as file:
                    for frame in video.decode():
                        file.write(frame.data)
                        checksum = zlib.crc32(frame.data, checksum)
                path = self._folder / _name(_key(video), checksum)
                self._checked[_key(video)] = (staged / "frames").replace(path)
        except OSError as error:
            log.info("'%s' stays out of the frame cache: %s.", video.name, error.strerror)

    def _evict(self, keep: set[str], room: float) -> None:
        with suppress(OSError):
            others = [p for p in self._folder.glob("*.rgb") if p.name.split(".")[0] not in keep]
            for path in sorted(others, key=lambda path: -path.stat().st_mtime):
                room -= path.stat().st_size
                if room < 0:
                    path.unlink()


def _key(video: Footage) -> str:
    parts = video.facts.identity, video.timeline.fps, video.frame_shape, video.geometry.crop
    return digest(*parts)[:32]


def _name(key: str, checksum: int) -> str:
    return f"{key}.{checksum:08x}.rgb"


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while data := file.read(2**22):
            checksum = zlib.crc32(data, checksum)
    return checksum
