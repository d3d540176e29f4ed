"""A video's samples in one file: raw RGB, each followed by its own CRC-32."""

import logging
import math
import zlib
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from featbank.video.footage import Frames

log = logging.getLogger(__name__)
Shape = tuple[int, int, int]
CHECKSUM_BYTES = 4


def sample_bytes(shape: Shape) -> int:
    return math.prod(shape) + CHECKSUM_BYTES


class Draft:
    """Written for as long as there is room for it. No fault of the disk gets out."""

    def __init__(self, room: AbstractContextManager[Path | None]) -> None:
        self.count, self._stack = 0, ExitStack()
        self._file: BinaryIO | None = None
        with self._or_give_up():
            if path := self._stack.enter_context(room):
                self._file = self._stack.enter_context(path.open("wb"))

    def append(self, frame: Frames) -> None:
        if self._file is not None:
            with self._or_give_up():
                self._file.writelines([frame.data, _checksum(self.count, frame)])
        self.count += 1

    def finish(self, path: Path) -> Path | None:
        if self._file is not None and self.count:
            with self._or_give_up():
                self._file.close()
                return Path(self._file.name).replace(path)
        return None

    def close(self) -> None:
        self._file = None
        with suppress(OSError):
            self._stack.close()

    @contextmanager
    def _or_give_up(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            log.debug("A video stays out of the frame cache: %s.", error)
            self.close()


def intact(path: Path, shape: Shape) -> Generator[Frames]:
    """The samples in order, up to the first that is wrong or cannot be read."""
    size = sample_bytes(shape)
    with suppress(OSError), path.open("rb") as file:
        for index, data in enumerate(iter(lambda: file.read(size), b"")):
            frame = np.frombuffer(data, np.uint8)[:-CHECKSUM_BYTES]
            if data[-CHECKSUM_BYTES:] != _checksum(index, frame):
                return
            yield frame.reshape(shape)


def take(path: Path, shape: Shape, samples: NDArray[np.int64]) -> Frames:
    """Unchecked. An index past the end gives the last."""
    layout = np.dtype([("frame", np.uint8, shape), ("checksum", np.uint8, CHECKSUM_BYTES)])
    stored: Frames = np.asarray(np.memmap(path, layout, "r"))["frame"]
    return stored[np.minimum(samples, len(stored) - 1)]


def _checksum(index: int, frame: Frames) -> bytes:
    """Of the sample and its place."""
    return zlib.crc32(frame.data, index + 1).to_bytes(CHECKSUM_BYTES, "little")
