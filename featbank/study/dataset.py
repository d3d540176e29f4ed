"""A study's videos joined with their labels and trials, task by task."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from featbank.errors import FeatbankError, UnknownName, refuse
from featbank.labels.source import Choices, label_key
from featbank.study.fitting import fit
from featbank.study.folder import Study
from featbank.study.label_files import read_folders
from featbank.study.names import Names, natural_order
from featbank.study.pairing import Pairing, pair
from featbank.study.trials import Trial, has_rows, read_trials
from featbank.timeline import Segment
from featbank.video.facts import VideoFacts


@dataclass(frozen=True, kw_only=True)
class Recording:
    name: str
    facts: VideoFacts
    trial: Trial
    segments: tuple[Segment, ...] = ()  # none, for an unlabelled video


@dataclass(frozen=True, kw_only=True)
class Task:
    """One recognition problem. Its name is '' in a study that names no tasks."""

    name: str
    recordings: Mapping[str, Recording]  # the labelled ones
    gestures: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Dataset:
    recordings: Mapping[str, Recording]  # labelled or not
    tasks: Mapping[str, Task]
    excluded: tuple[str, ...]
    problems: tuple[str, ...]
    warnings: tuple[str, ...] = ()  # what is likely wrong, and stops nothing

    def select(self, task: str | None) -> list[Task]:
        """The named task, or all. Refuses a study that has problems."""
        refuse(self.problems)
        if not self.tasks:
            raise FeatbankError("The study has no labels. Put a file per video in labels/.")
        if task is not None and task not in self.tasks:
            raise UnknownName("task", task, filter(None, self.tasks))
        return [found for name, found in self.tasks.items() if task in (None, name)]

    def missing_subjects(self, trials_path: Path) -> list[str]:
        """Once any subject is known, a video without one could belong to a test subject."""
        if not any(recording.trial.subject for recording in self.recordings.values()):
            return []
        return [
            f"{trials_path}: '{name}' has no subject, though other videos have. "
            "Give it one, or exclude it by name."
            for name, recording in self.recordings.items()
            if not recording.trial.subject
        ]


def read_dataset(
    study: Study,
    *,
    banked: Mapping[str, VideoFacts] | None = None,
    exclude: Iterable[str] = (),
    go_on: bool = False,
) -> Dataset:
    """`banked` describes videos that are in the bank, and may be gone from the folder.

    `go_on` lists the faults of trials.csv and of `exclude` as problems, and does without them.
    """
    present = {found.fingerprint for found in study.facts.values()}  # perhaps under new names
    gone = {n: found for n, found in (banked or {}).items() if found.fingerprint not in present}
    facts = gone | study.facts
    names = Names([*facts, *study.videos])
    config = study.config
    choices = Choices(format=config.label_format, tiers=config.tier, attributes=config.attribute)
    files = read_folders(study.label_folders, choices)
    pairing = pair(files, [*facts, *study.videos], config.video_suffix)
    excluded, problems = _excluded((*config.exclude, *exclude), names, pairing)
    try:
        trials = read_trials(study.trials_path, names)
    except FeatbankError as error:
        trials, problems = {}, [*problems, *str(error).split("\n")]
    refuse([] if go_on else problems)
    if facts and not (trials or problems) and has_rows(study.trials_path):
        problems.append(  # its subjects would go unheeded
            f"{study.trials_path}: no row names a video of this study, such as '{min(facts)}'. "
            "Correct the column 'video', or remove the file."
        )
    recordings = {
        name: Recording(name=name, facts=facts[name], trial=trials.get(name, Trial()))
        for name in sorted(facts.keys() - excluded - study.unreadable.keys())
    }
    problems += [text for name, text in pairing.problems if name not in excluded]
    warnings = [text for name, text in pairing.warnings if name not in excluded]
    warnings += [
        f"{study.trials_path}: no row names '{name}'. Add one, or correct its spelling."
        for name in recordings
        if trials and name not in trials
    ]
    for name, track in pairing.tracks.items():
        if name in recordings:
            fitted = fit(track, name, facts[name], config)
            recordings[name] = replace(recordings[name], segments=fitted.segments)
            problems += fitted.problems
            warnings += fitted.warnings
        elif name not in excluded:
            problems.append(study.unreadable[name])
    problems += _superseded(recordings, study)
    recordings = {  # one that is only in the bank, with no labels and no row, has left the study
        name: found
        for name, found in recordings.items()
        if found.segments or name in study.videos or name in trials or not trials
    }
    recordings = _one_spelling(recordings, study.config.gestures)
    labelled = [recording for recording in recordings.values() if recording.segments]
    task_names = sorted({recording.trial.task for recording in labelled}, key=natural_order)
    if len(task_names) > 1:
        problems += [
            f"{study.trials_path}: '{r.name}' has no task, though other videos have. Give it one."
            for r in labelled
            if not r.trial.task
        ]
    return Dataset(
        recordings=recordings,
        tasks={name: _task(name, labelled, study.config.gestures) for name in task_names},
        excluded=tuple(sorted(excluded)),
        problems=tuple(dict.fromkeys(problems)),
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _excluded(written: Iterable[str], names: Names, pairing: Pairing) -> tuple[set[str], list[str]]:
    """Labels that have no video can be excluded too."""
    strays = Names(name for name, _ in pairing.problems)
    found = {name: names.find_written(name) or strays.find_written(name) for name in written}
    return set(filter(None, found.values())), [
        f"There is no video '{name}' to exclude.{names.suggest(name)}"
        for name, video in found.items()
        if video is None
    ]


def _superseded(recordings: Mapping[str, Recording], study: Study) -> list[str]:
    """Labels must not stay with old rows while the video that took their place goes without."""
    bare = {Path(n).name: n for n, r in recordings.items() if n in study.videos and not r.segments}
    return [
        f"The labels of '{name}', which is only in the bank, could mean '{bare[Path(name).name]}'. "
        "Give them that video's path, or exclude one of the two."
        for name, recording in recordings.items()
        if recording.segments and name not in study.videos and Path(name).name in bare
    ]


def _one_spelling(
    recordings: dict[str, Recording], preferred: Iterable[str]
) -> dict[str, Recording]:
    """Spell each gesture as study.toml does, or else as it first appears."""
    spellings = {label_key(label): label for label in preferred}
    spell = cache(lambda label: spellings.setdefault(label_key(label), label))

    def respell(segment: Segment) -> Segment:
        return Segment(segment.start_s, segment.end_s, spell(segment.label))

    return {
        name: replace(recording, segments=tuple(map(respell, recording.segments)))
        for name, recording in recordings.items()
    }


def _task(name: str, labelled: list[Recording], order: Mapping[str, str]) -> Task:
    recordings = {r.name: r for r in labelled if r.trial.task == name}
    used = {segment.label for r in recordings.values() for segment in r.segments}
    gestures = [g for g in order if g in used] + sorted(used - order.keys(), key=natural_order)
    return Task(name=name, recordings=recordings, gestures=tuple(gestures))
