"""Folds and label budgets."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from featbank.errors import FeatbankError, refuse
from featbank.files import digest
from featbank.splits.assignment import (
    ROLES,
    by_column,
    from_file,
    saved_assignment,
    saved_instances,
)
from featbank.splits.budgets import keep_instances
from featbank.splits.groups import group_videos
from featbank.study.dataset import Dataset, Task
from featbank.study.folder import Study
from featbank.study.names import natural_order
from featbank.timeline import Segment

__all__ = ["Fold", "Split", "default_split", "make_split"]

HOLDOUT_SHARES = {"train": 0.64, "test": 0.2, "validation": 0.16}
VALIDATION_SHARE = 0.15
MAX_DEFAULT_FOLDS = 10


Labels = Mapping[str, tuple[Segment, ...]]


@dataclass(frozen=True, kw_only=True)
class Fold:
    """Each role's videos with their gesture instances: for test all, else those in the budget."""

    name: str
    train: Labels
    validation: Labels
    test: Labels


@dataclass(frozen=True, kw_only=True)
class Split:
    name: str
    folds: tuple[Fold, ...]
    by_subject: bool  # subjects are known, and none is in a fold's training and test videos
    flags: str  # the options that make it

    @property
    def shares_videos(self) -> bool:
        """Whether one video feeds both training and test."""
        return self.name == "instances"

    @property
    def identity(self) -> str:
        """Equal for splits that test alike, whatever they train on."""
        tests = [
            {v: [s.start_s for s in found] * self.shares_videos for v, found in f.test.items()}
            for f in self.folds
        ]
        return digest(tests)


def make_split(
    study: Study,
    dataset: Dataset,
    task: Task,
    split: str | None = None,
    *,
    seed: int = 0,
    annot: float = 1.0,
    validate: bool = False,
) -> Split:
    """`validate` withholds validation videos from folds that the split gives none."""
    if not 0 < annot <= 1:
        raise FeatbankError(f"--annot is a share above 0 and up to 1, such as 0.6; not {annot:g}.")
    refuse(dataset.missing_subjects(study.trials_path))
    name = split or default_split(task)
    folds = []
    for fold in _whole_folds(study, task, name, seed):
        if not fold.train or not (fold.test or name == "none"):
            raise FeatbankError(
                f"The split '{name}' needs videos for training and others for testing, and the "
                f"{len(task.recordings)} labelled here do not give both. Add some, or choose "
                "another --split."
            )
        if validate and not fold.validation:
            fold = _withhold(task, fold, seed)
        train, validation = (keep_instances(v, annot, seed) for v in (fold.train, fold.validation))
        folds.append(replace(fold, train=train, validation=validation))

    def subjects(*videos: str) -> set[str]:
        return {task.recordings[video].trial.subject for video in videos}

    by_subject = "" not in subjects(*task.recordings) and not any(
        subjects(*fold.test) & subjects(*fold.train, *fold.validation) for fold in folds
    )
    options = {
        f"--split-seed {seed}": seed,
        f"--annot {annot:g}": annot < 1,
        "--validate": validate,
    }
    flags = " ".join([f"--split {name}", *(option for option, given in options.items() if given)])
    return Split(name=name, folds=tuple(folds), by_subject=by_subject, flags=flags)


def default_split(task: Task) -> str:
    """Keeps each subject in one fold, where subjects are known."""
    subjects = {recording.trial.subject for recording in task.recordings.values()} - {""}
    if not subjects:
        return "5fold"
    return "louo" if len(subjects) <= MAX_DEFAULT_FOLDS else "5fold-subject"


def _assign(study: Study, task: Task, split: str, seed: int) -> dict[str, str]:
    """Each video's test fold, or its role if the split has a single fold."""
    if split == "none":
        return dict.fromkeys(task.recordings, "train")
    if split in ("louo", "loso"):
        return by_column(study, task, "subject" if split == "louo" else "trial")
    if split == "holdout":
        return saved_assignment(study, task, split, seed, HOLDOUT_SHARES, column=None)
    if match := re.fullmatch(r"([2-9]|[1-9]\d{1,3})fold(-subject)?", split):
        shares = {str(fold): 1.0 for fold in range(int(match[1]))}
        return saved_assignment(study, task, split, seed, shares, "subject" if match[2] else None)
    for path in (study.root / split, Path(split)):
        if path.is_file():
            return from_file(path, task)
    raise FeatbankError(
        f"There is no split '{split}'. Choose louo, loso, 5fold (or another number), "
        "5fold-subject, holdout, instances, none, or a CSV file with the columns video and fold."
    )


def _whole_folds(study: Study, task: Task, split: str, seed: int) -> list[Fold]:
    labels = {video: recording.segments for video, recording in sorted(task.recordings.items())}
    if split == "instances":
        roles = saved_instances(study, task, seed, HOLDOUT_SHARES)
        return [_fold("instances", labels, lambda video, segment: roles[video, segment])]
    places = _assign(study, task, split, seed)
    if set(places.values()) <= set(ROLES):
        return [_fold("all", labels, lambda video, _: places[video])]

    def testing(name: str) -> Fold:
        return _fold(name, labels, lambda video, _: "test" if places[video] == name else "train")

    return list(map(testing, sorted(set(places.values()), key=natural_order)))


def _fold(name: str, labels: Labels, role_of: Callable[[str, Segment], str]) -> Fold:
    def having(role: str) -> Labels:
        found = {v: tuple(s for s in labels[v] if role_of(v, s) == role) for v in labels}
        return {video: segments for video, segments in found.items() if segments}

    return Fold(name=name, **{role: having(role) for role in ROLES})


def _withhold(task: Task, fold: Fold, seed: int) -> Fold:
    """Whole subjects where they are known; nothing if that would leave none to train on."""
    groups = group_videos((task.recordings[video] for video in fold.train), "subject")
    groups.sort(key=lambda group: digest(seed, fold.name, group[0]))
    count = max(round(VALIDATION_SHARE * len(groups)), 1) if len(groups) > 1 else 0
    withheld = {video for group in groups[:count] for video in group}
    return replace(
        fold,
        train={video: found for video, found in fold.train.items() if video not in withheld},
        validation={video: found for video, found in fold.train.items() if video in withheld},
    )
