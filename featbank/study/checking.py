"""Every problem of a study at once, and what its labels hold."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from featbank.bank import Bank, TunedSet
from featbank.errors import FeatbankError
from featbank.study.dataset import Dataset, Task, read_dataset
from featbank.study.folder import Study


@dataclass(frozen=True, kw_only=True)
class GestureStats:
    task: str
    gesture: str
    description: str
    instances: int
    videos: int
    mean_s: float
    min_s: float
    max_s: float


@dataclass(frozen=True, kw_only=True)
class Findings:
    videos: int
    labelled: int
    duration_s: float
    gestures: list[GestureStats]
    problems: list[str]  # each of these stops training
    notes: list[str]


def check(study: str | Path = ".") -> Findings:
    """Read every video's packets and every label file. No picture is decoded."""
    folder = Study(study)
    banked = Bank(folder.bank_path).facts()
    if not banked:
        folder.require_videos()
    dataset = read_dataset(folder, banked=banked)
    recordings = dataset.recordings.values()
    unreadable = [text for name, text in folder.unreadable.items() if name not in dataset.excluded]
    problems = [*unreadable, *dataset.problems, *dataset.missing_subjects(folder.trials_path)]
    return Findings(
        videos=len(recordings),
        labelled=sum(bool(recording.segments) for recording in recordings),
        duration_s=float(sum(recording.facts.duration_s for recording in recordings)),
        gestures=[
            _stats(task, gesture, folder.config.gestures.get(gesture, ""))
            for task in dataset.tasks.values()
            for gesture in task.gestures
        ],
        problems=list(dict.fromkeys(problems)),
        notes=list(_duplicates(dataset)),
    )


def verify(study: str | Path = ".", sets: Iterable[str] = ()) -> dict[str, list[str]]:
    """For each named set, or all: what is damaged, and which videos are stale or missing."""
    folder = Study(study)
    bank = Bank(folder.bank_path)
    if not bank:
        raise FeatbankError(f"{bank.path} holds no features. Run `featbank extract`.")
    problems = {}
    for found in (bank[name] for name in list(sets) or bank):
        videos = folder.videos_of(found.tuning["task"] if isinstance(found, TunedSet) else "")
        wanted = {video: facts for video, facts in folder.facts.items() if video in videos}
        gaps = (fold.gap(video, facts) for fold in found.folds for video, facts in wanted.items())
        damage = (problem for fold in found.folds for problem in fold.verify())
        problems[found.name] = list(dict.fromkeys([*filter(None, gaps), *damage]))
    return problems


def _stats(task: Task, gesture: str, description: str) -> GestureStats:
    found = [
        (name, float(segment.end_s - segment.start_s))
        for name, recording in task.recordings.items()
        for segment in recording.segments
        if segment.label == gesture
    ]
    lengths_s = [length_s for _, length_s in found]
    return GestureStats(
        task=task.name,
        gesture=gesture,
        description=description,
        instances=len(found),
        videos=len({name for name, _ in found}),
        mean_s=fmean(lengths_s),
        min_s=min(lengths_s),
        max_s=max(lengths_s),
    )


def _duplicates(dataset: Dataset) -> Iterator[str]:
    first: dict[str, str] = {}
    for name, recording in dataset.recordings.items():
        if (twin := first.setdefault(recording.facts.fingerprint, name)) != name:
            yield f"'{twin}' and '{name}' are the same video. They will share a fold."
