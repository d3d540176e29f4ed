"""Folds and label budgets."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from featbank.errors import FeatbankError, refuse
from featbank.files import digest
from featbank.splits.assignment import ROLES, by_column, from_file, saved_assignment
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


@dataclass(frozen=True, kw_only=True)
class Fold:
    name: str
    train: tuple[str, ...]
    validation: tuple[str, ...]
    test: tuple[str, ...]
    kept: Mapping[str, tuple[Segment, ...]]  # the labels in the budget, by video; none for test


@dataclass(frozen=True, kw_only=True)
class Split:
    name: str
    folds: tuple[Fold, ...]
    by_subject: bool  # subjects are known, and none is in a fold's training and test videos

    @property
    def identity(self) -> str:
        """Equal for splits that divide the videos alike, whatever their budgets."""
        return digest([(fold.train, fold.validation, fold.test) for fold in self.folds])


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
    subjects = {video: recording.trial.subject for video, recording in task.recordings.items()}
    folds = []
    for fold_name, roles in _roles(_assign(study, task, name, seed)).items():
        train, validation, test = ([v for v in roles if roles[v] == role] for role in ROLES)
        if not train or not (test or name == "none"):
            raise FeatbankError(
                f"The split '{name}' needs videos for training and others for testing, and the "
                f"{len(roles)} labelled here do not give both. Add some, or choose another --split."
            )
        if validate and not validation:
            validation = _withhold(task, train, seed, fold_name)
            train = [video for video in train if video not in validation]
        kept: dict[str, tuple[Segment, ...]] = {}
        for videos in (train, validation):
            kept |= keep_instances({v: task.recordings[v].segments for v in videos}, annot, seed)
        folds.append(
            Fold(
                name=fold_name,
                train=tuple(train),
                validation=tuple(validation),
                test=tuple(test),
                kept=kept,
            )
        )
    by_subject = all(subjects.values()) and not any(
        {subjects[v] for v in fold.test} & {subjects[v] for v in fold.kept} for fold in folds
    )
    return Split(name=name, folds=tuple(folds), by_subject=by_subject)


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
        "5fold-subject, holdout, none, or a CSV file with the columns video and fold."
    )


def _roles(assignment: dict[str, str]) -> dict[str, dict[str, str]]:
    """For each fold, each video's role."""
    assignment = dict(sorted(assignment.items()))
    if set(assignment.values()) <= set(ROLES):
        return {"all": assignment}
    return {
        name: {video: "test" if fold == name else "train" for video, fold in assignment.items()}
        for name in sorted(set(assignment.values()), key=natural_order)
    }


def _withhold(task: Task, train: list[str], seed: int, fold: str) -> list[str]:
    """Whole subjects where they are known; nothing if only one could be withheld."""
    recordings = [task.recordings[video] for video in train]
    groups = sorted(group_videos(recordings, "subject"), key=lambda g: digest(seed, fold, g[0]))
    count = max(round(VALIDATION_SHARE * len(groups)), 1) if len(groups) > 1 else 0
    return sorted(video for group in groups[:count] for video in group)
