"""Every problem of a study at once, and what its labels hold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from featbank.bank import Bank, TunedSet
from featbank.errors import FeatbankError, VideoError
from featbank.study.contact_sheet import videos_to_show, write_sheet
from featbank.study.dataset import Dataset, Task, read_dataset
from featbank.study.folder import Study
from featbank.study.ideal import ideal_mistakes
from featbank.study.typos import likely_typos
from featbank.study.unlearnable import unlearnable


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
    warnings: list[str]  # likely mistakes, which stop nothing
    notes: list[str]
    sheets: list[str]  # the contact sheets' paths


def check(
    study: str | Path = ".",
    *,
    split: str | None = None,
    sheet: bool = True,
    show: Sequence[str] = (),
) -> Findings:
    """Read every video's packets and every label file, and draw a contact sheet for each task.

    `split` names the folds to look at, and `show` the videos to draw.
    """
    folder = Study(study)
    banked = Bank(folder.bank_path).facts()
    if not banked:
        folder.require_videos()
    dataset = read_dataset(folder, banked=banked, go_on=True)
    recordings, tasks = dataset.recordings.values(), dataset.tasks.values()
    unreadable = [text for name, text in folder.unreadable.items() if name not in dataset.excluded]
    problems = [*unreadable, *dataset.problems, *dataset.missing_subjects(folder.trials_path)]
    warnings, notes = list(dataset.warnings), [*_duplicates(dataset), *_unlabelled(dataset)]
    warnings += ideal_mistakes(folder.config.ideal, {task.name: task.gestures for task in tasks})
    for task in tasks:
        warnings += likely_typos(task, folder.config.gestures)
        try:
            warnings += unlearnable(folder, dataset, task, split)
        except FeatbankError as error:
            (problems if split else notes).extend(str(error).split("\n"))
    sheets = []
    for task, videos in videos_to_show(folder, dataset, show) if sheet else ():
        try:
            sheets.append(str(write_sheet(folder, task, videos)))
        except VideoError as error:
            problems.append(str(error))
        except (FeatbankError, OSError) as error:
            warnings.append(f"No contact sheet was written. {error}")
    return Findings(
        videos=len(recordings),
        labelled=sum(bool(recording.segments) for recording in recordings),
        duration_s=float(sum(recording.facts.duration_s for recording in recordings)),
        gestures=[stats for task in tasks for stats in _stats(task, folder.config.gestures)],
        problems=list(dict.fromkeys(problems)),
        warnings=warnings,
        notes=[note for note in dict.fromkeys(notes) if note not in problems],
        sheets=sheets,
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
        lag = found.lag() if isinstance(found, TunedSet) else None
        problems[found.name] = list(dict.fromkeys(filter(None, [lag, *gaps, *damage])))
    return problems


def _stats(task: Task, descriptions: Mapping[str, str]) -> Iterator[GestureStats]:
    lengths_s, videos = defaultdict(list), defaultdict(set)
    for name, recording in task.recordings.items():
        for segment in recording.segments:
            lengths_s[segment.label].append(float(segment.end_s - segment.start_s))
            videos[segment.label].add(name)
    for gesture in task.gestures:
        yield GestureStats(
            task=task.name,
            gesture=gesture,
            description=descriptions.get(gesture, ""),
            instances=len(lengths_s[gesture]),
            videos=len(videos[gesture]),
            mean_s=fmean(lengths_s[gesture]),
            min_s=min(lengths_s[gesture]),
            max_s=max(lengths_s[gesture]),
        )


def _unlabelled(dataset: Dataset) -> Iterator[str]:
    if names := [name for name, found in dataset.recordings.items() if not found.segments]:
        listing = ", ".join(names[:20]) + (f" and {len(names) - 20} more" if names[20:] else "")
        yield f"No labels were read for {listing}. Such videos are extracted and never scored."


def _duplicates(dataset: Dataset) -> Iterator[str]:
    first: dict[str, str] = {}
    for name, recording in dataset.recordings.items():
        if (twin := first.setdefault(recording.facts.fingerprint, name)) != name:
            yield f"'{twin}' and '{name}' are the same video. They will share a fold."
