"""Reading an array of ours from its chunks' files, which takes a fraction of zarr's time."""

import json
import math
from pathlib import Path

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from featbank.bank.nodes import METADATA

Floats = NDArray[np.float32]


class ChunkedArray:
    """Damage raises whichever error it runs into."""

    def __init__(self, path: Path, count: int) -> None:
        """`count` is the number of rows that it must have."""
        metadata = json.loads((path / METADATA).read_bytes())
        self._path = path
        self._chunk_rows, *self._sides = metadata["chunk_grid"]["configuration"]["chunk_shape"]
        if metadata["shape"] != [count, *self._sides] or metadata["data_type"] != "float32":
            raise ValueError("rows are missing")

    def read(self, rows: range) -> Floats:
        size = self._chunk_rows
        numbers = range(rows.start // size, -(-rows.stop // size))
        chunks = np.empty((len(numbers), size * math.prod(self._sides) * 4), np.uint8)
        for number, chunk in zip(numbers, chunks, strict=True):
            with self._path.joinpath("c", str(number), *"0" * len(self._sides)).open("rb") as file:
                file.readinto(chunk)
                if file.read() != google_crc32c.value(chunk).to_bytes(4, "little"):
                    raise ValueError("a chunk differs from its checksum")
        return chunks.view("<f4").reshape(-1, *self._sides)[rows.start % size :][: len(rows)]
