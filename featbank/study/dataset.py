"""A study's videos joined with their labels and trials, task by task."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

from featbank.errors import FeatbankError, UnknownName, refuse
from featbank.labels import label_key, read_entries
from featbank.study.folder import Study
from featbank.study.names import Names, natural_order
from featbank.study.trials import Trial, read_trials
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
    study: Study, *, banked: Mapping[str, VideoFacts] | None = None, exclude: Iterable[str] = ()
) -> Dataset:
    """`banked` describes videos that are in the bank, and may be gone from the folder."""
    facts = {**(banked or {}), **study.facts}
    names = Names([*facts, *study.videos])
    excluded = {_excluded(name, names, study) for name in (*study.config.exclude, *exclude)}
    trials = read_trials(study.trials_path, names)
    recordings = {
        name: Recording(name=name, facts=facts[name], trial=trials.get(name, Trial()))
        for name in sorted(facts.keys() - excluded - study.unreadable.keys())
    }
    paired, problems = _pair(study, names, excluded)
    for name, path in paired.items():
        try:
            if name in study.unreadable:
                raise FeatbankError(study.unreadable[name])
            segments = _segments(study, path, recordings[name])
            recordings[name] = replace(recordings[name], segments=segments)
        except FeatbankError as error:
            problems.extend(str(error).split("\n"))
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
        problems=tuple(problems),
    )


def _excluded(name: str, names: Names, study: Study) -> str:
    found = names.find_written(name) or Names(study.label_files).find(name)
    if found is None:
        raise FeatbankError(f"There is no video '{name}' to exclude.{names.suggest(name)}")
    return found


def _pair(study: Study, names: Names, excluded: set[str]) -> tuple[dict[str, Path], list[str]]:
    """The label file of each video that has one, and the problems of the other files."""
    paired: dict[str, Path] = {}
    problems = []
    for name, path in study.label_files.items():
        try:
            video = names.find(name)
        except FeatbankError as error:
            problems.append(f"{path}: {error}")
            continue
        if (video or name) in excluded:
            continue
        if video is None:
            problems.append(
                f"{path}: these labels have no video named '{name}'.{names.suggest(name)} "
                "Add the video, rename the file, or exclude it by name."
            )
        elif paired.setdefault(video, path) != path:
            problems.append(f"{paired[video]} and {path} both label '{video}'. Keep one.")
    return paired, problems


def _segments(study: Study, path: Path, recording: Recording) -> tuple[Segment, ...]:
    config, facts = study.config, recording.facts
    entries = read_entries(
        path,
        config.label_fps or (facts.fps if facts.steady else None),
        "Their video has a variable frame rate, so a frame number does not tell the time. Give "
        "the labels in seconds, or set 'label_fps' in study.toml to the annotation tool's rate.",
    )
    refuse(
        f"{path}, line {entry.line}: '{entry.segment.label}' ends at "
        f"{float(entry.segment.end_s):.2f} s, past the end of '{recording.name}' at "
        f"{float(facts.duration_s):.2f} s. Check that both come from the same trial, "
        "and the labels' unit and frame rate."
        for entry in entries[-1:]
        if entry.segment.end_s > facts.duration_s + 1 / config.fps
    )
    renames = {label_key(old): new for old, new in config.label_map.items()}
    segments = [
        replace(entry.segment, label=label)
        for entry in entries
        if (label := renames.get(label_key(entry.segment.label), entry.segment.label))
    ]
    if config.background and segments:
        starts = [Fraction(0), *(segment.end_s for segment in segments)]
        ends = [*(segment.start_s for segment in segments), facts.duration_s]
        gaps = zip(starts, ends, strict=True)
        segments += [Segment(start, end, config.background) for start, end in gaps if start < end]
    return tuple(sorted(segments))


def _one_spelling(
    recordings: dict[str, Recording], preferred: Iterable[str]
) -> dict[str, Recording]:
    """Spell each gesture as study.toml does, or else as it first appears."""
    spellings = {label_key(label): label for label in preferred}

    def respell(segment: Segment) -> Segment:
        return replace(segment, label=spellings.setdefault(label_key(segment.label), segment.label))

    return {
        name: replace(recording, segments=tuple(map(respell, recording.segments)))
        for name, recording in recordings.items()
    }


def _task(name: str, labelled: list[Recording], order: Mapping[str, str]) -> Task:
    recordings = {r.name: r for r in labelled if r.trial.task == name}
    used = {segment.label for r in recordings.values() for segment in r.segments}
    gestures = [g for g in order if g in used] + sorted(used - order.keys(), key=natural_order)
    return Task(name=name, recordings=recordings, gestures=tuple(gestures))
