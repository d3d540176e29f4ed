"""HDF5: our own layout, and any file with a matrix for each video."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

import h5py

from featbank.errors import FeatbankError
from featbank.exchange.bundle import Incoming, Matrix, Outgoing, parse_record

TEXT = h5py.string_dtype()


class _Patient(io.FileIO):
    """Keeps the error of a full disk for later: HDF5 can crash once a write has failed."""

    error: OSError | None = None

    def write(self, data: Any, /) -> int:
        rest = whole = memoryview(data).cast("B")
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(whole)

    def readinto(self, buffer: Any, /) -> int:
        """Zeros for what was never written. h5py would leave there whatever the memory held."""
        whole = memoryview(buffer).cast("B")
        found = super().readinto(whole) or 0
        whole[found:] = bytes(len(whole) - found)
        return len(whole)

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = error
            return 0


def write(path: Path, bundle: Outgoing) -> None:
    with _Patient(path, "w+") as raw:
        try:
            with h5py.File(raw, "w") as file:
                file.attrs["featbank"] = json.dumps(bundle.record)
                _write_texts(file, bundle)
                for video in takewhile(lambda _: not raw.error, bundle.videos):
                    _write_rows(file, bundle, video)
        finally:
            if raw.error:  # the cause of whatever else went wrong
                raise raw.error


def _write_texts(file: h5py.File, bundle: Outgoing) -> None:
    texts = {"gestures": bundle.gestures}
    texts |= {f"labels/{video}": labels for video, labels in bundle.labels.items()}
    for number, roles in enumerate(bundle.splits, start=1):
        texts |= {f"splits/{number}/{role}": videos for role, videos in roles.items()}
    for name, lines in texts.items():
        file.create_dataset(name, (len(lines),), TEXT, data=list(lines))


def _write_rows(file: h5py.File, bundle: Outgoing, video: str) -> None:
    rows = file.create_dataset(f"features/{video}", data=bundle.rows(video), fletcher32=True)
    rows.attrs.update({key: bundle.record["videos"][video][key] for key in ("name", "fps")})


@contextmanager
def read(path: Path) -> Iterator[Incoming]:
    try:
        file = h5py.File(path, "r", locking=False)
    except OSError:
        raise FeatbankError(
            f"{path}: not a whole HDF5 file. Give one, or a folder of .npy files."
        ) from None
    with file:
        try:
            incoming = _contents(path, file)
        except (OSError, RuntimeError, KeyError, ValueError) as error:
            raise FeatbankError(f"{path}: damaged ({error}). Copy it again.") from None
        yield incoming


def _contents(path: Path, file: h5py.File) -> Incoming:
    datasets = _datasets(path, file)
    features = {  # as features/VIDEO or VIDEO/features, or else every matrix
        name.removeprefix("features/").removesuffix("/features"): found
        for name, found in datasets.items()
        if name.startswith("features/") or name.endswith("/features")
    } or {name: found for name, found in datasets.items() if found.ndim > 1}
    if not features:
        raise FeatbankError(f"{path}: no features. Store a matrix under each video's name.")
    matrices = {name: _matrix(path, found) for name, found in features.items()}
    if "featbank" not in file.attrs:
        return Incoming(matrices=matrices)

    def texts(group: h5py.Group) -> dict[str, list[str]]:
        return {name: list(lines.asstr()[:]) for name, lines in group.items()}

    splits = file.get("splits", {})
    return Incoming(
        matrices=matrices,
        labels=texts(file.get("labels", {})),
        splits=[texts(splits[number]) for number in sorted(splits, key=int)],
        record=parse_record(path, file.attrs["featbank"]),
        time_axis=0,
    )


def _datasets(path: Path, file: h5py.File) -> dict[str, h5py.Dataset]:
    names: list[str] = []
    file.visit(names.append)
    datasets = {name: file[name] for name in names if isinstance(file[name], h5py.Dataset)}
    for name, found in datasets.items():
        if found.external or found.is_virtual:
            raise FeatbankError(f"{path}, {name}: its data lie in other files. Store them inside.")
    return datasets


def _matrix(path: Path, found: h5py.Dataset) -> Matrix:
    where = f"{path}, {found.name}"
    return Matrix(where=where, shape=found.shape or (), dtype=found.dtype, load=lambda: found[()])
