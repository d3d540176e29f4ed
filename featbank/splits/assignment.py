"""Which fold each video is tested in."""

import json
from collections import Counter
from pathlib import Path

from featbank.errors import FeatbankError, refuse
from featbank.files import digest, folder_lock, safe_key, write_whole
from featbank.splits.groups import group_videos
from featbank.study.dataset import Task
from featbank.study.folder import Study
from featbank.study.names import Names, natural_order
from featbank.study.trials import BLANKS, VIDEO, canonical
from featbank.text import read_table, read_text
from featbank.timeline import Segment

ROLES = ("train", "validation", "test")
ROLE_SPELLINGS = {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "testing": "test",
}


def by_column(study: Study, task: Task, column: str) -> dict[str, str]:
    """A fold for each value. These follow trials.csv, so there is nothing to save."""
    values = _values(study, task, column)
    assignment: dict[str, str] = {}
    for group in group_videos(task.recordings.values(), column):
        name = "+".join(sorted({values[video] for video in group}, key=natural_order))
        assignment |= dict.fromkeys(group, f"{column} {name}")
    return assignment


def saved_assignment(
    study: Study, task: Task, split: str, seed: int, shares: dict[str, float], column: str | None
) -> dict[str, str]:
    """Folds of the given shares, drawn once. New videos join, and no other moves."""
    if column:
        _values(study, task, column)
    groups = group_videos(task.recordings.values(), column)
    if len(groups) < len(shares):
        raise FeatbankError(
            f"The split '{split}' needs {len(shares)} different labelled {column or 'video'}s, but "
            f"there are {len(groups)}. Use fewer folds, as in --split 2fold, or --split none."
        )
    return _saved(study, task, f"{split}-seed{seed}", groups, shares, seed)


def saved_instances(
    study: Study, task: Task, seed: int, shares: dict[str, float]
) -> dict[tuple[str, Segment], str]:
    """The role of each gesture instance, whatever its video."""
    keys = {
        (video, segment): f"{recording.facts.fingerprint[:16]} at {segment.start_s}"
        for video, recording in task.recordings.items()
        for segment in recording.segments
    }
    groups = [[key] for key in sorted(set(keys.values()))]
    roles = _saved(study, task, f"instances-seed{seed}", groups, shares, seed)
    return {instance: roles[key] for instance, key in keys.items()}


def from_file(path: Path, task: Task) -> dict[str, str]:
    """A user's table of video and fold, or of video and train, validation or test."""
    rows = read_table(path, read_text(path), {"video": VIDEO, "fold": ["fold", "split", "role"]})
    if rows is None:
        raise FeatbankError(f"{path}: a split needs the columns video and fold.")
    names = Names(task.recordings)
    assignment: dict[str, str] = {}
    for row in rows:
        video, fold = names.find_written(row.cells["video"]), canonical(row.cells["fold"])
        fold = "" if fold in BLANKS or fold.startswith("#") else ROLE_SPELLINGS.get(fold, fold)
        if video and fold and assignment.setdefault(video, fold) != fold:
            raise FeatbankError(f"{path}, line {row.line}: '{video}' is in two folds. Keep one.")
    refuse(
        f"{path}: '{video}' has no fold. Give it one, or exclude it by name."
        for video in task.recordings
        if video not in assignment
    )
    folds = set(assignment.values())
    if folds & set(ROLES) and (others := folds - set(ROLES)):
        raise FeatbankError(f"{path}: '{min(others)}' is none of {', '.join(ROLES)}.")
    groups = group_videos(task.recordings.values(), None)
    _check_together(groups, assignment, path, "Give them one fold.")
    return assignment


def _values(study: Study, task: Task, column: str) -> dict[str, str]:
    values = {video: getattr(r.trial, column) for video, r in task.recordings.items()}
    if missing := [video for video, value in values.items() if not value]:
        raise FeatbankError(
            f"{study.trials_path}: this split needs each video's {column}, and '{missing[0]}' has "
            "none. Fill in the file (`featbank init` starts one), or choose another --split."
        )
    return values


def _saved(
    study: Study,
    task: Task,
    stem: str,
    groups: list[list[str]],
    shares: dict[str, float],
    seed: int,
) -> dict[str, str]:
    folder, members = study.root / "splits", {member for group in groups for member in group}
    path = folder / (safe_key(task.name) if task.name else "") / f"{stem}.json"
    if not members <= _read_saved(path).keys():
        with folder_lock(folder):
            grown = _place(groups, _read_saved(path), shares, seed)
            write_whole(path, json.dumps({"folds": grown}, indent=1, ensure_ascii=False))
    saved = _read_saved(path)
    _check_together(groups, saved, path, "Delete the file to draw new folds; old runs go stale.")
    return {member: saved[member] for member in members}


def _read_saved(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes())["folds"]) if path.exists() else {}
    except (ValueError, KeyError, TypeError):
        raise FeatbankError(f"{path}: damaged. Restore it, or delete it to draw anew.") from None


def _place(
    groups: list[list[str]], saved: dict[str, str], shares: dict[str, float], seed: int
) -> dict[str, str]:
    """Put each new group, largest first, in the fold that is furthest below its share."""
    placed = dict(saved)
    for group in groups:
        for fold in {saved[video] for video in group if video in saved}:
            placed = dict.fromkeys(group, fold) | placed
    sizes = Counter(placed.get(video) for group in groups for video in group)
    new = [group for group in groups if group[0] not in placed]
    for group in sorted(new, key=lambda group: (-len(group), digest(seed, group[0]))):
        fold = min(shares, key=lambda fold: sizes[fold] / shares[fold])
        placed |= dict.fromkeys(group, fold)
        sizes[fold] += len(group)
    return dict(sorted(placed.items()))


def _check_together(
    groups: list[list[str]], assignment: dict[str, str], path: Path, remedy: str
) -> None:
    refuse(
        f"{path}: '{first}' and '{video}' are in different folds, but are the same video or "
        f"have the same subject. {remedy}"
        for first, *others in groups
        for video in others
        if assignment[video] != assignment[first]
    )
