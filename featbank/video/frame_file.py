"""A video's samples in one file: raw RGB, each followed by its own CRC-32."""

import math
import zlib
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from featbank.video.footage import Frames

Shape = tuple[int, int, int]
CHECKSUM_BYTES = 4


def sample_bytes(shape: Shape) -> int:
    return math.prod(shape) + CHECKSUM_BYTES


def append(file: BinaryIO, index: int, frame: Frames) -> None:
    file.write(frame.data)
    file.write(_checksum(index, frame))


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
