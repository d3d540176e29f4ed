"""Sampled frames kept on disk, exactly, so that each video is decoded once."""

import logging
import math
import os
import time
from collections.abc import Collection, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from featbank.files import digest
from featbank.progress import progress
from featbank.video import frame_file
from featbank.video.footage import Footage, Frames
from featbank.video.room import reserved
from featbank.video.seeking import Seeker

log = logging.getLogger(__name__)
IN_USE_S = 600  # a file that was read more recently may be feeding another process's training


class FrameCache:
    """Gives the same frames whether a video is in it or not. Any thread may read.

    A file is named by its key and its number of samples, and dated by its last use.
    """

    def __init__(self, folder: Path, limit_bytes: float) -> None:
        self._folder, self._limit_bytes = folder, limit_bytes
        self._checked: dict[str, Path] = {}
        self._seekers: dict[str, Seeker] = {}

    @staticmethod
    def keys(videos: Iterable[Footage]) -> set[str]:
        return set(map(_key, videos))

    def fill(self, videos: Sequence[Footage], workers: int) -> None:
        """Store as many of the videos as fit, in place of the others that were used longest ago."""
        distinct = list({_key(video): video for video in videos}.values())
        with ThreadPoolExecutor(workers) as pool:
            held = dict(zip(distinct, pool.map(self.holds, distinct), strict=True))
            room, missing = self._limit_bytes - sum(map(_size, filter(held.get, held))), []
            for video in distinct:
                if not held[video] and _size(video) <= room:
                    missing.append(video)
                    room -= _size(video)
            keep, total = self.keys(distinct), sum(map(_size, missing))

            def store(video: Footage) -> None:
                if not self.holds(video):  # another process may have stored it by now
                    frames = video.decode(math.ceil(workers * _size(video) / total))
                    for _ in self._storing(video, frames, keep, unused_s=-math.inf):
                        pass
                advance(1)

            if missing:
                with progress("Decoding", len(missing), "videos") as advance:
                    list(pool.map(store, missing))
        if left_out := sum(_key(video) not in self._checked for video in distinct):
            log.info(
                "%d videos do not fit in the frame cache, and will be decoded again and again. "
                "Raise 'cache_gb' in study.toml, or free the disk, to train faster.",
                left_out,
            )

    def holds(self, video: Footage) -> bool:
        return self._whole(video) is not None

    def stream(
        self,
        video: Footage,
        threads: int = 1,
        *,
        gpu: int | None = None,
        keep: Collection[str] | None = None,
    ) -> Generator[Frames]:
        """Every sample, in order. Given keys to `keep`, they stay if there is room beside those."""
        done = 0
        if (path := self._find(video)) is not None:
            for frame in frame_file.intact(path, video.frame_shape):
                yield frame
                done += 1
            if done == _count(path):
                return
            _remove(path)
        with closing(video.decode(threads, gpu)) as decoded:
            frames = decoded if keep is None else self._storing(video, decoded, keep, IN_USE_S)
            with closing(frames):
                yield from islice(frames, done, None)

    def read(self, video: Footage, samples: NDArray[np.int64]) -> Frames:
        """The samples at these indices, of any shape. An index past the end gives the last."""
        if (path := self._whole(video)) is not None:
            with suppress(FileNotFoundError):  # another process needed the room
                return frame_file.take(path, video.frame_shape, samples)
        indices = samples.ravel().tolist()
        found = self._seekers.setdefault(_key(video), Seeker(video)).read(set(indices))
        return np.stack([found[k] for k in indices]).reshape(*samples.shape, *video.frame_shape)

    def forget_all_but(self, videos: Sequence[Footage]) -> None:
        """Footage that the study has cropped away, or no longer holds, must not stay on view."""
        crops, sources = ({_key(v).split("-")[part] for v in videos} for part in (0, 1))
        for path in self._folder.glob("*.rgb"):
            crop, source, *_ = f"{path.name}-".split("-")
            with suppress(OSError):
                is_idle = time.time() - path.stat().st_mtime > IN_USE_S  # else an archive's
                if crop not in crops or (source not in sources and is_idle):
                    path.unlink()

    def clear(self) -> None:
        for path in self._folder.glob("*.rgb"):
            _remove(path)

    def _find(self, video: Footage) -> Path | None:
        """Its file, whose samples may yet be wrong."""
        key = _key(video)
        known = self._checked.get(key)
        for path in [known] if known and known.exists() else self._folder.glob(f"{key}.*.rgb"):
            with suppress(OSError):
                stat = path.stat()
                count = stat.st_size // frame_file.sample_bytes(video.frame_shape)
                if path.name == _name(key, count):
                    if time.time() - stat.st_mtime > IN_USE_S / 10:
                        with suppress(OSError):  # the study may be read-only
                            os.utime(path)
                    return path
                path.unlink()
        return None

    def _whole(self, video: Footage) -> Path | None:
        """Its file, once every sample in it has been checked."""
        if (path := self._find(video)) is not None and self._checked.get(_key(video)) != path:
            if sum(1 for _ in frame_file.intact(path, video.frame_shape)) != _count(path):
                _remove(path)
                return None
            self._checked[_key(video)] = path
        return path

    def _storing(
        self, video: Footage, frames: Iterable[Frames], keep: Collection[str], unused_s: float
    ) -> Generator[Frames]:
        """The same frames, which stay if they all come and fit."""
        room = reserved(self._folder, _size(video), self._limit_bytes, keep, unused_s)
        with closing(frame_file.Draft(room)) as draft:
            for frame in frames:
                draft.append(frame)
                yield frame
            if path := draft.finish(self._folder / _name(_key(video), draft.count)):
                self._checked[_key(video)] = path


def _key(video: Footage) -> str:
    parts = video.geometry.crop, video.facts.identity, (video.timeline.fps, video.frame_shape)
    return "-".join(digest(part)[:20] for part in parts)


def _size(video: Footage) -> int:
    return video.timeline.count * frame_file.sample_bytes(video.frame_shape)


def _name(key: str, count: int) -> str:
    return f"{key}.{count}.rgb"


def _count(path: Path) -> int:
    return int(path.name.split(".")[1])


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
