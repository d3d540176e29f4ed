"""Adding a video to a set, whole or not at all."""

import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.codecs import Crc32cCodec

from featbank.bank.feature_set import Floats, StoredVideo
from featbank.bank.nodes import read_set_record, write_record
from featbank.bank.spec import SetSpec
from featbank.errors import FeatbankError
from featbank.files import publish, safe_key

CHUNK_ROWS = 256


class VideoWriter:
    """Streams a video's arrays into a staging folder, a chunk at a time."""

    def __init__(self, staged: Path) -> None:
        self._staged = staged
        self._arrays: dict[str, zarr.Array[Any]] = {}
        self._waiting: dict[str, list[Floats]] = defaultdict(list)
        self._checksums: dict[str, int] = defaultdict(int)

    def append(self, arrays: Mapping[str, Floats]) -> None:
        for name, values in arrays.items():
            self._waiting[name].append(values)
            if (count := sum(map(len, self._waiting[name]))) >= CHUNK_ROWS:
                self._flush(name, count - count % CHUNK_ROWS)

    def commit(self, set_path: Path, spec: SetSpec, video: StoredVideo, *, replacing: bool) -> None:
        for name, waiting in self._waiting.items():
            self._flush(name, sum(map(len, waiting)))
        if read_set_record(set_path)["spec"] != spec.to_json():
            raise FeatbankError(
                f"{set_path}: another process has made it anew, with other settings. "
                "Choose another --name."
            )
        record = replace(video, checksums=self._checksums).to_json()
        write_record(self._staged, record | {"spec": spec.to_json()})
        publish(self._staged, set_path / safe_key(video.name), replace=replacing)

    def _flush(self, name: str, count: int) -> None:
        values = np.concatenate(self._waiting[name])
        self._waiting[name] = [values[count:].copy()]
        if name not in self._arrays:
            self._arrays[name] = zarr.create_array(
                self._staged / name,
                shape=(0, *values.shape[1:]),
                # A chunk takes its full size on disk, so a short video gets a short one.
                chunks=(min(count, CHUNK_ROWS), *values.shape[1:]),
                dtype="float32",
                fill_value=np.nan,
                compressors=Crc32cCodec(),
            )
        if count:
            self._arrays[name].append(values[:count])
            self._checksums[name] = zlib.crc32(values[:count].tobytes(), self._checksums[name])
