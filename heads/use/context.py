"""All that a review needs of a study. It travels in model files, so it names no video or person."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from featbank.study.folder import Study
from featbank.study.ideal import Ideal, ideal_of
from featbank.study.names import Names, natural_order
from featbank.study.trials import read_skills
from featbank.timeline import Segment, joined
from heads.runs import Run, readable_runs

MAX_GROUPS = 6  # a column with more values is a score, not a group
USUAL_SKILLS = ("novice", "beginner", "intermediate", "advanced", "expert")
BRIEF_S, BRIEF_PERCENTILE = 1.0, 5


@dataclass(frozen=True, order=True, kw_only=True)
class Tally:
    """One video's time in each gesture, and how often each came, in the order of the gestures."""

    skill: str = ""
    times_s: tuple[float, ...]
    counts: tuple[int, ...]

    @classmethod
    def of(cls, segments: Iterable[Segment], gestures: Sequence[str], skill: str = "") -> Self:
        spans = joined(segments)
        lengths = [[s.end_s - s.start_s for s in spans if s.label == g] for g in gestures]
        times_s = tuple(round(float(sum(found)), 3) for found in lengths)
        return cls(skill=skill, times_s=times_s, counts=tuple(map(len, lengths)))


@dataclass(frozen=True, kw_only=True)
class Score:
    """Cross-validated, in percent."""

    frame: Mapping[str, float]  # as `heads train --json` has it
    videos: int
    folds: int
    by_subject: bool
    marks: tuple[str, ...]  # what flatters it
    borrowed: bool  # from a run with the same settings, since this one held nothing out


@dataclass(frozen=True, kw_only=True)
class Context:
    task: str
    gestures: tuple[str, ...]
    descriptions: Mapping[str, str]
    background: str | None
    ideal: Ideal  # empty if the study has none
    brief_s: float  # few labelled gestures are shorter than this
    tallies: tuple[Tally, ...]  # of the labelled videos: what the study's ranges are made of
    fingerprints: tuple[str, ...]  # of those videos. Both are sorted, so neither tells the other
    score: Score | None

    @classmethod
    def of_run(cls, run: Run, study: Study | str | Path = ".") -> Self:
        """With the labels that the run had, and study.toml and trials.csv as they are now."""
        study = study if isinstance(study, Study) else Study(study)
        gestures, config = tuple(run.record["gestures"]), study.config
        labels = {v: list(map(Segment.from_json, s)) for v, s in run.record["labels"].items()}
        skills = read_skills(study.trials_path, Names({*labels, *study.videos}))
        prints = run.record["fingerprints"]
        distinct = {prints[video]: video for video in labels}.values()
        tallies = (Tally.of(labels[v], gestures, skills.get(v, "")) for v in distinct)
        return cls(
            task=run.settings.task,
            gestures=gestures,
            descriptions=descriptions_of(gestures, study),
            background=run.record["background"],
            ideal=ideal_of(config.ideal, run.settings.task, gestures),
            brief_s=_brief_s(labels.values(), run.record["background"]),
            tallies=tuple(sorted(tallies)),
            fingerprints=tuple(sorted(set(prints.values()))),
            score=_score(run, study),
        )

    @property
    def skills(self) -> list[str]:
        """The groups to compare with, from the least skilled where their names tell."""
        found = sorted({tally.skill for tally in self.tallies} - {""}, key=natural_order)
        ranked = sorted(found, key=lambda name: [name.casefold() != s for s in USUAL_SKILLS])
        return ranked if len(ranked) <= MAX_GROUPS else []

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> Self:
        score = record["score"]
        fields: dict[str, Any] = {
            **record,
            "gestures": tuple(record["gestures"]),
            "tallies": tuple(
                Tally(skill=t["skill"], times_s=tuple(t["times_s"]), counts=tuple(t["counts"]))
                for t in record["tallies"]
            ),
            "fingerprints": tuple(record["fingerprints"]),
            "score": score and Score(**score | {"marks": tuple(score["marks"])}),
        }
        return cls(**fields)


def descriptions_of(gestures: Iterable[str], study: Study) -> dict[str, str]:
    return {gesture: text for gesture in gestures if (text := study.config.gestures.get(gesture))}


def _brief_s(labels: Iterable[Sequence[Segment]], background: str | None) -> float:
    spans = (s for segments in labels for s in joined(segments) if s.label != background)
    lengths_s = [float(span.end_s - span.start_s) for span in spans] or [BRIEF_S]
    return min(BRIEF_S, round(float(np.percentile(lengths_s, BRIEF_PERCENTILE)), 3))


def _score(run: Run, study: Study) -> Score | None:
    """The run's own. If it trained on every video, that of its twin with the strictest split."""
    twins = [run]
    if not run.held_out:
        twins = [other for other in readable_runs(study.root).values() if _is_twin(other, run)]
    if not twins:
        return None
    best = min(twins, key=lambda r: (r.record["marks"], not r.record["by_subject"], r.name))
    return Score(
        frame=best.scores["frame"],
        videos=len(best.held_out),
        folds=len(best.record["folds"]),
        by_subject=best.record["by_subject"],
        marks=tuple(best.record["marks"]),
        borrowed=best is not run,
    )


def _is_twin(other: Run, run: Run) -> bool:
    def method(found: Run) -> list[object]:
        settings = replace(found.settings, split="", split_seed=0, seeds=())
        return [settings, *(found.record[key] for key in ("labels", "sets", "schedule"))]

    return bool(other.held_out) and method(other) == method(run)
