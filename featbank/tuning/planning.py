"""What each fold's backbone will learn from, worked out and checked before any training."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from featbank.backbones import find_architecture
from featbank.backbones.tuned import is_whole, read_history
from featbank.backbones.weights import RANDOM, Weights
from featbank.bank import SetSpec
from featbank.bank.tuned import TunedBackbones
from featbank.errors import FeatbankError
from featbank.exposure import Exposure
from featbank.extraction.settings import Source
from featbank.files import digest
from featbank.splits import Fold
from featbank.splits.leaks import Guard
from featbank.study.folder import Study
from featbank.timeline import Segment
from featbank.tuning.objectives import Objective
from featbank.tuning.recipes import Recipe, default_recipe
from featbank.video.footage import Footage

Labelled = Mapping[Footage, Sequence[Segment]]
SELF_SUPERVISED_SHARE = 0.1  # of the learning rate: reconstruction must not wash pretraining out


@dataclass(frozen=True, kw_only=True)
class Material:
    """One fold's videos and starting weights."""

    name: str
    start: Weights
    train: Labelled
    validation: Labelled
    subjects: frozenset[str]


@dataclass(frozen=True, kw_only=True)
class FoldJob(Material):
    path: Path  # of the weights to make
    settings_hash: str

    @property
    def curve_path(self) -> Path:
        return self.path.with_suffix(".csv")

    @property
    def checkpoint_path(self) -> Path:
        return self.path.with_suffix(".checkpoint")

    @property
    def seconds_path(self) -> Path:
        return self.path.with_suffix(".seconds")

    @cached_property
    def gestures(self) -> tuple[str, ...]:
        return tuple(sorted({segment.label for found in self.train.values() for segment in found}))

    @cached_property
    def exposure(self) -> Exposure:
        """What the weights will have seen."""
        labels = ((v.facts.fingerprint, s) for v, segments in self.train.items() for s in segments)
        videos = frozenset(video.facts.fingerprint for video in self.train)
        names = ((v.facts.fingerprint, v.name, float(v.facts.duration_s)) for v in self.train)
        own = Exposure(videos, self.subjects, frozenset(labels), frozenset(names))
        return self.start.exposure | own

    @cached_property
    def inputs(self) -> str:
        """Changes when training again would give other weights."""
        videos = [
            (v.facts.identity, [s.to_json() for s in found]) for v, found in self.train.items()
        ]
        return digest(self.settings_hash, self.name, self.start.identity, videos)

    def curve(self) -> list[dict[str, float]]:
        """Of a job that is done."""
        if not self.curve_path.exists():
            return []
        rows = csv.DictReader(self.curve_path.read_text(encoding="utf-8").splitlines())
        return [{name: float(value) for name, value in row.items()} for row in rows]

    def is_done(self) -> bool:
        history = read_history(self.path) if is_whole(self.path) else None
        return history is not None and history.inputs == self.inputs


class Tuning:
    """One backbone for each fold, to be trained under one name."""

    def __init__(
        self,
        folder: TunedBackbones,
        materials: Sequence[Material],
        *,
        spec: SetSpec,
        objective: Objective,
        recipe: Recipe,
        seed: int,
        settings: Mapping[str, Any],
    ) -> None:
        if not find_architecture(spec.backbone).trainable:
            raise FeatbankError(f"{spec.backbone} cannot be tuned. Use `featbank extract`.")
        self.folder, self.spec, self.objective = folder, spec, objective
        self.recipe, self.seed = recipe, seed
        trained = {k: v for k, v in spec.to_json().items() if k not in ("grid", "views")}
        self.settings = {**settings, "objective": objective.name, "seed": seed, "start": trained}
        shared = digest(trained, repr(objective), asdict(recipe), seed)
        self.jobs = [
            FoldJob(**vars(material), path=folder.weights_path(number), settings_hash=shared)
            for number, material in enumerate(materials)
        ]

    def training_s(self) -> float:
        """Summed over the folds that are done, wherever and in however many attempts they ran."""
        paths = (job.seconds_path for job in self.jobs)
        return sum(float(path.read_bytes()) for path in paths if path.exists())


def usual_recipe(source: Source, objective: Objective) -> Recipe:
    rate = find_architecture(source.spec.backbone).learning_rate
    if source.weights[0].identity == RANDOM:
        return default_recipe(2 * rate)
    return default_recipe(rate if objective.uses_labels else SELF_SUPERVISED_SHARE * rate)


def fold_materials(
    study: Study, guard: Guard, source: Source, objective: Objective, *, transductive: bool
) -> list[Material]:
    """Refuses starting weights that would leak into a fold."""
    materials = []
    for number, fold in enumerate(guard.split.folds):
        exposures = [weights.exposure for weights in source.weights]
        start = guard.choose(exposures, number, "--weights", transductive=transductive)
        train = dict(fold.train) if objective.uses_labels else _unlabelled(study, guard, fold)
        train = {
            video: found for video, found in train.items() if found or not objective.uses_labels
        }
        validation = {
            v: found if objective.uses_labels else () for v, found in fold.validation.items()
        }
        subjects = (guard.dataset.recordings[video].trial.subject for video in train)
        materials.append(
            Material(
                name=fold.name,
                start=source.weights[start],
                train={study.footage(v, source.spec.geometry): s for v, s in train.items()},
                validation={
                    study.footage(v, source.spec.geometry): s for v, s in validation.items()
                },
                subjects=frozenset(filter(None, subjects)),
            )
        )
    return materials


def whole_material(study: Study, videos: Mapping[str, str], source: Source) -> Material:
    """Self-supervision on all of these videos, which map to their subjects."""
    if len(source.weights) > 1:
        raise FeatbankError(
            f"--weights {source.spec.weights} has a backbone for each fold, but this tuning has "
            "no folds. Name one of its files."
        )
    return Material(
        name="all",
        start=source.weights[0],
        train={study.footage(video, source.spec.geometry): () for video in videos},
        validation={},
        subjects=frozenset(filter(None, videos.values())),
    )


def _unlabelled(study: Study, guard: Guard, fold: Fold) -> dict[str, tuple[Segment, ...]]:
    """The task's videos, labelled or not, that are neither for testing nor for validation."""
    barred = guard.off_limits(fold.test) | guard.off_limits(fold.validation)
    videos = study.videos_of(guard.task.name)
    return {
        name: ()
        for name, recording in guard.dataset.recordings.items()
        if name in videos and recording.facts.fingerprint not in barred
    }
