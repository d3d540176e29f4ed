"""Keeping a run's results on disk until it is saved."""

import json
import pickle
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, TypeVar

from numpy.typing import NDArray

Value = TypeVar("Value")


class Lazy(Mapping[str, Value]):
    """Makes a value each time that it is asked for, and keeps none."""

    def __init__(self, makers: Mapping[str, Callable[[], Value]]) -> None:
        self._makers = makers

    def __getitem__(self, key: str) -> Value:
        return self._makers[key]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)


class Spool:
    """Values in a temporary file of our own. Any thread may use it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.Lock()

    def put(self, value: Value) -> Callable[[], Value]:
        """Gives the function that reads the value back."""
        with self._lock:
            place = self._file.seek(0, 2)
            pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)

        def read() -> Value:
            with self._lock:
                self._file.seek(place)
                found: Value = pickle.load(self._file)
            return found

        return read


def write_safetensors(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    """One array at a time, where the library would need them all in memory."""
    sizes = {name: (array.dtype, array.shape, array.nbytes) for name, array in arrays.items()}
    header, end = {}, 0
    for name in sorted(sizes, key=lambda name: -sizes[name][0].itemsize):  # so that all are aligned
        dtype, shape, size = sizes[name]
        kind = f"{dtype.kind.upper()}{8 * dtype.itemsize}".replace("B8", "BOOL")
        header[name] = {"dtype": kind, "shape": shape, "data_offsets": [end, end := end + size]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.writelines(arrays[name].tobytes() for name in header)
