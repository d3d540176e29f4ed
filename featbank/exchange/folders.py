"""The folder layout of MS-TCN, and any other folder of .npy files."""

import io
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import numpy as np

from featbank.errors import FeatbankError
from featbank.exchange.bundle import Incoming, Matrix, Outgoing, Splits, parse_record
from featbank.study.names import Names, find_files
from featbank.text import read_text, tidy

RECORD = "featbank.json"


def write(folder: Path, bundle: Outgoing) -> None:
    for part in ("features", "groundTruth", "splits"):
        (folder / part).mkdir(parents=True)
    for video in bundle.videos:
        saved = io.BytesIO()  # writing to a file itself, numpy does not say that a disk is full
        np.save(saved, np.ascontiguousarray(bundle.rows(video).T))
        (folder / "features" / f"{video}.npy").write_bytes(saved.getbuffer())
    for video, labels in bundle.labels.items():
        _write_lines(folder / "groundTruth" / f"{video}.txt", labels)
    _write_lines(folder / "mapping.txt", (f"{n} {name}" for n, name in enumerate(bundle.gestures)))
    for number, roles in enumerate(bundle.splits, start=1):
        for role, videos in roles.items():
            path = folder / "splits" / f"{role}.split{number}.bundle"
            _write_lines(path, (f"{video}.txt" for video in videos))
    _write_lines(folder / RECORD, [json.dumps(bundle.record, indent=1)])


def read(folder: Path) -> Incoming:
    """Our record counts from above too, so that naming only features/ does not shed it."""
    is_mstcn = (folder / "features").is_dir()
    arrays = _files(folder / "features" if is_mstcn else folder, ".npy")
    if not arrays:
        raise FeatbankError(f"{folder}: no .npy files. Give a folder with one for each video.")
    truths, names = _files(folder / "groundTruth", ".txt"), Names(arrays)
    labels = {}
    for name, path in truths.items():
        if (video := names.find(name)) is None:
            raise FeatbankError(f"{path}: these labels have no features. Add {name}.npy.")
        labels[video] = _read_labels(path)
    records = [place / RECORD for place in (folder, folder.resolve().parent)]
    record = next((parse_record(p, p.read_bytes()) for p in records if p.exists()), None)
    return Incoming(
        matrices={name: _matrix(path) for name, path in arrays.items()},
        labels=labels,
        splits=_read_splits(folder / "splits", names),
        record=record,
        time_axis=1 if (is_mstcn and truths) or record else None,
    )


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    """MS-TCN drops a last line that has no line end."""
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="")


def _files(folder: Path, suffix: str) -> dict[str, Path]:
    return {n: path for n, path in sorted(find_files([folder])) if path.suffix.lower() == suffix}


def _matrix(path: Path) -> Matrix:
    try:
        header = np.lib.format.open_memmap(path, "r")  # never unpickles
    except ValueError as error:
        raise FeatbankError(
            f"{path}: not a whole array of numbers ({error}). Save it again with numpy.save."
        ) from None
    return Matrix(
        where=str(path), shape=header.shape, dtype=header.dtype, load=lambda: np.load(path)
    )


def _read_labels(path: Path) -> list[str]:
    lines = [tidy(line) for line in read_text(path).rstrip().split("\n")]
    if "" in lines:
        raise FeatbankError(
            f"{path}, line {lines.index('') + 1}: an empty line would shift the later labels. "
            "Give each row a line, with 'background' for an unlabelled one."
        )
    return lines


def _read_splits(folder: Path, names: Names) -> Splits:
    folds: dict[int, dict[str, list[str]]] = defaultdict(dict)
    for path in folder.glob("*.bundle"):
        if match := re.fullmatch(r"(train|validation|test)\.split([0-9]+)", path.stem):
            lines = filter(None, map(str.strip, read_text(path).split("\n")))
            found = (names.find_written(PurePosixPath(line).name) for line in lines)
            folds[int(match[2])][match[1]] = list(filter(None, found))
    return [folds[number] for number in sorted(folds)]
