"""A feature set, with its labels and folds, for other toolkits."""

import logging
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from featbank.bank import AnySet, Bank, FeatureSet, TunedSet
from featbank.errors import FeatbankError, UnknownName, refuse
from featbank.exchange import folders, hdf5
from featbank.exchange.bundle import BACKGROUND, FORMAT_VERSION, Outgoing
from featbank.exposure import Exposure
from featbank.files import digest, sealed, slug
from featbank.splits import Fold, make_split
from featbank.splits.leaks import Guard
from featbank.study.dataset import Dataset, Task, read_dataset
from featbank.study.folder import Study

log = logging.getLogger(__name__)
WRITERS = {"hdf5": hdf5.write, "mstcn": folders.write}
HDF5_SUFFIXES = {".h5", ".hdf5", ".hdf"}


def export_features(
    out: str | Path,
    features: str | None = None,
    *,
    study: str | Path = ".",
    format: str | None = None,
    fold: int | None = None,
    task: str | None = None,
    split: str | Path | None = None,
    split_seed: int | None = None,
    transductive: bool = False,
) -> list[Path]:
    """Write a set as 'hdf5' or 'mstcn', by default as `out` is named. Gives a path for each task.

    A tuned set leaves one `fold` at a time, with only the splits that its backbone cannot spoil.
    """
    out = Path(out).expanduser()
    format = format or ("hdf5" if out.suffix.lower() in HDF5_SUFFIXES else "mstcn")
    if format not in WRITERS:
        raise UnknownName("export format", format, WRITERS)
    folder = Study(study)
    bank = Bank(folder.bank_path)
    found = bank[features or bank.only()]
    stored, tuning = _one_fold(found, fold), found.tuning if isinstance(found, TunedSet) else {}
    dataset = read_dataset(folder, banked=bank.facts())
    refuse(dataset.problems)
    tasks = [Task(name="", recordings={}, gestures=())]
    if dataset.tasks:
        tasks = dataset.select(task or tuning.get("task") or None)
    split = split or tuning.get("split")
    seed = tuning.get("split_seed", 0) if split_seed is None else split_seed
    bundles = {}
    for each in tasks:
        folds: list[Fold] = []
        if each.recordings and (format == "mstcn" or split or stored.exposure != Exposure()):
            made = make_split(folder, dataset, each, str(split) if split else None, seed=seed)
            folds = _honest_folds(Guard(dataset, each, made), stored, transductive)
        path = out.with_stem(f"{out.stem}-{slug(each.name)}") if len(tasks) > 1 else out
        if path in bundles or (path.exists() and (path.is_file() or any(path.iterdir()))):
            raise FeatbankError(f"{path} is taken. Choose another name, or move it away.")
        bundles[path] = _bundle(stored, dataset, each, folds)
    for path, bundle in bundles.items():
        _write(path, bundle, format)
    return list(bundles)


def _one_fold(found: AnySet, fold: int | None) -> FeatureSet:
    if fold is None and len(found.folds) > 1:
        raise FeatbankError(
            f"The set '{found.name}' has other features for each fold, from a backbone that "
            "learned from the other folds' test videos. Export each by itself, with --fold 0 to "
            f"--fold {len(found.folds) - 1}."
        )
    return found.fold(fold or 0)


def _honest_folds(guard: Guard, stored: FeatureSet, transductive: bool) -> list[Fold]:
    """Other tools have no leak guard, so they get no fold that ours would refuse."""
    if guard.split.shares_videos:
        raise FeatbankError("Other tools split by video, not by instance. Choose another --split.")
    folds, leaks = [], []
    for number, fold in enumerate(guard.split.folds):
        try:
            what = f"The set '{stored.name}'"
            guard.choose([stored.exposure], number, what, transductive=transductive)
            folds.append(fold)
        except FeatbankError as error:
            leaks.append(str(error))
    if not folds:
        raise FeatbankError(leaks[0])
    if stored.exposure != Exposure():
        log.warning(
            "These features come from a backbone that learned from %d videos. Score them only on "
            "the exported splits (%s).",
            len(stored.exposure.videos),
            ", ".join(fold.name for fold in folds),
        )
    return folds


def _bundle(stored: FeatureSet, dataset: Dataset, task: Task, folds: Sequence[Fold]) -> Outgoing:
    recordings = {
        name: found
        for name, found in dataset.recordings.items()
        if name in task.recordings
        or (name in stored and not found.segments and found.trial.task in ("", task.name))
        or (name in stored and not task.recordings)
    }
    refuse(filter(None, (stored.gap(name, found.facts) for name, found in recordings.items())))
    files, words = _plain_names(recordings, r"[^\w-]+"), _plain_names(task.gestures, r"\s+")
    unlabelled = BACKGROUND
    while unlabelled in words.values():
        unlabelled = f"not_{unlabelled}"
    labels = {
        files[name]: [
            words[label] if label else unlabelled
            for label in stored.videos[name].timeline.labels(found.segments)
        ]
        for name, found in task.recordings.items()
    }
    has_gaps = any(unlabelled in found for found in labels.values())
    videos: dict[str, Any] = {}
    for name, found in recordings.items():
        trial = {key: getattr(found.trial, key) for key in ("subject", "trial", "task")}
        checksum = stored.videos[name].checksums.get("rows") or zlib.crc32(stored[name].data)
        videos[files[name]] = stored.videos[name].to_json() | {
            "checksums": {"rows": checksum},
            "trial": trial | dict(found.trial.extra),
            "seen_by_backbone": found.facts.fingerprint in stored.exposure.videos,
        }
    record = {
        "format": FORMAT_VERSION,
        "spec": stored.spec.to_json(),
        "exposure": stored.exposure.to_json(),
        "gestures": {word: gesture for gesture, word in words.items()} | {unlabelled: None},
        "videos": videos,
    }
    return Outgoing(
        videos=list(videos),
        rows=lambda file: stored[videos[file]["name"]],
        labels=labels,
        gestures=[*words.values(), *[unlabelled] * has_gaps],
        splits=[_roles(fold, files) for fold in folds],
        record=sealed(record),
    )


def _roles(fold: Fold, files: dict[str, str]) -> dict[str, list[str]]:
    roles = {"train": fold.train, "test": fold.test}
    roles |= {"validation": fold.validation} if fold.validation else {}
    return {role: [files[video] for video in videos] for role, videos in roles.items()}


def _plain_names(names: Iterable[str], unsafe: str) -> dict[str, str]:
    """MS-TCN cuts a file's name at its first dot, and a gesture at its first space."""
    plain = {name: re.sub(unsafe, "_", name) for name in names}
    uses = Counter(word.casefold() for word in plain.values())
    return {
        name: word if uses[word.casefold()] == 1 else f"{word}-{digest(name)[:6]}"
        for name, word in plain.items()
    }


def _write(path: Path, bundle: Outgoing, format: str) -> None:
    """Whole or not at all."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".featbank-", dir=path.parent) as scratch:
        WRITERS[format](draft := Path(scratch, "draft"), bundle)
        if path.is_dir():
            path.rmdir()  # fails unless it is still empty
        draft.rename(path)
