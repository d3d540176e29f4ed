"""From a document's models to the steps that they need, with nothing done twice."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from featbank.bank import Bank, SetSpec
from featbank.errors import FeatbankError, UnknownName, refuse
from featbank.splits import default_split, make_split
from featbank.study.dataset import Task
from featbank.study.folder import Study
from featbank.timeline import Timeline
from featbank.tuning.planning import Tuning
from featbank.video.facts import VideoFacts
from heads.alignment import check_aligned
from heads.comparison import quick
from heads.comparison.block import Model, Place, Set
from heads.comparison.document import Document
from heads.comparison.sets import SetPlanner
from heads.comparison.steps import Extract, Step, Train, Tune
from heads.models import find_window_head
from heads.planning import Planner
from heads.runs import Run, read_run
from heads.settings import Settings, listed
from heads.training import settings_of


@dataclass(frozen=True)
class Schedule:
    """For each block of a document, its models with the run that each task needs."""

    blocks: list[list[tuple[Model, Train]]]

    @property
    def steps(self) -> list[Step]:
        """Each once, after the one that it needs."""
        trains = [train for block in self.blocks for _, train in block]
        ordered = (step for train in trains for step in (*train.needs, train))
        return list(dict.fromkeys(ordered))


def plan_document(
    document: Document, study: Study, *, task: str | None = None, is_quick: bool = False
) -> Schedule:
    """Checks every model against the study, and raises one error for all that cannot run."""
    scheduler, blocks, problems = _Scheduler(study, task, is_quick), [], []
    for block in document.blocks:
        planned = []
        for model in block.models:
            try:
                planned += [(model, train) for train in scheduler.trains(model)]
            except FeatbankError as error:
                problems.append(str(error))
        blocks.append(planned)
    refuse(dict.fromkeys(problems))
    return Schedule(blocks)


class _Scheduler:
    def __init__(self, study: Study, task: str | None, is_quick: bool) -> None:
        self.study, self.planner = study, Planner(study)
        self.dataset = self.planner.dataset(())
        self.tasks = self.dataset.select(task)
        self.prefix = quick.PREFIX if is_quick else ""
        self._set_planner = SetPlanner(self.planner, self.tasks, self.prefix)
        self._trains: dict[str, Train] = {}

    def trains(self, model: Model) -> Iterator[Train]:
        names = listed(model.settings["features"]) if "features" in model.settings else []
        with _blaming(model.place, "features"):
            known = [*model.sets, *Bank(self.study.bank_path)]
            if model.sets and (strays := [name for name in names if name not in known]):
                raise UnknownName("feature set", strays[0], known)
            tuned = self.planner.tuning(name for name in names if name not in model.sets)
        followed = ("task", "split", "split_seed", "annot", "validate", "transductive")
        asked = {key: tuned[key] for key in followed if tuned.get(key)} | model.settings
        with _blaming(model.place, "task"):
            tasks = [task for task in self.dataset.select(asked.get("task")) if task in self.tasks]
        for task in tasks:
            yield self._train(model, {"split": default_split(task)} | asked, names, task)

    def _train(self, model: Model, asked: dict[str, Any], names: list[str], task: Task) -> Train:
        """`names` are those of the sets that it reads, if it has no backbone of its own."""
        if self.prefix:
            asked = quick.shrink_head(asked)
            if model.sets.keys() >= set(names):  # existing features keep to their own folds
                asked["split"] = quick.fewer_folds(asked["split"])
        if asked.get("end_to_end"):
            with _blaming(model.place):
                asked = self._set_planner.sized(asked)
        settings = settings_of(asked, task, tuned={})
        with _blaming(model.place, "split"):
            options: dict[str, Any] = {"annot": settings.annot, "validate": settings.validate}
            split = make_split(
                self.study, self.dataset, task, settings.split, seed=settings.split_seed, **options
            )
        sets = self._sets(model, asked, settings, task)
        needs = tuple(filter(None, sets.values()))
        with _blaming(model.place):
            settings = replace(settings, features=",".join(sets) or None)
            name = self._run_name(settings)
            if name not in self._trains:
                path = self.study.root / "runs" / name
                if (settings.recipe == "paper" or settings.end_to_end) and not path.exists():
                    for head in settings.heads:
                        find_window_head(head)
                spec, tunings = (needs[0].spec, ()) if needs else self._planned(settings, path)
                self._trains[name] = Train(
                    name=name,
                    settings=settings,
                    task=task,
                    split=split,
                    spec=spec,
                    needs=needs,
                    tunings=tunings,
                    path=path,
                    stale=self._staleness(path, settings, needs) if path.exists() else None,
                )
        return self._trains[name]

    def _sets(
        self, model: Model, asked: dict[str, Any], settings: Settings, task: Task
    ) -> dict[str, Extract | Tune | None]:
        """By its name in the bank, the step that makes each set, or None for one that exists."""
        if settings.end_to_end:
            return {}
        existing = [name for name in settings.feature_sets if name not in model.sets]
        specs = {name: self.planner.features(name).spec for name in existing}
        sets: dict[str, Extract | Tune | None] = {}
        for name in settings.feature_sets or [""]:
            if name in existing:
                sets[name] = None
                continue
            wanted = model.sets.get(name) or Set("", asked, model.place)
            fps = next((spec.to_json()["fps"] for spec in specs.values()), None)
            with _blaming(wanted.place):
                step = self._set_planner.step(wanted, settings, task, fps)
            sets[step.name], specs[step.name] = step, step.spec
        with _blaming(model.place, "features"):
            if existing and any(sets.values()):  # leaks, before anything is made for nothing
                self.planner.plan(replace(settings, features=",".join(existing)), "")
            for video, recording in task.recordings.items() if any(sets.values()) else ():
                check_aligned(video, {n: _rows(s, recording.facts) for n, s in specs.items()})
        return sets

    def _planned(self, settings: Settings, path: Path) -> tuple[SetSpec, tuple[Tuning, ...]]:
        """A run that exists but cannot be planned again is stale, and no fault of the document."""
        try:
            plan = self.planner.plan(settings, path.name)
        except FeatbankError:
            if not path.exists():
                raise
            return SetSpec.from_json(Run(path).record["sets"][0]), ()
        return plan.spec, tuple(plan.tunings)

    def _run_name(self, settings: Settings) -> str:
        sets = (name.removeprefix(self.prefix) for name in settings.feature_sets)
        named = replace(settings, features=",".join(sets) or None)
        return self.prefix + named.default_name(with_task=len(self.dataset.tasks) > 1)

    def _staleness(
        self, path: Path, settings: Settings, needs: Sequence[Extract | Tune]
    ) -> str | None:
        if (run := read_run(path)) is None:
            return "It cannot be read."
        if run.settings != settings:
            raise FeatbankError(f"{run.path} was trained with other settings. Rename that folder.")
        if any(isinstance(step, Tune) and not step.cached for step in needs):
            return "Its backbone's videos or labels changed."
        return run.staleness(self.planner)


def _rows(spec: SetSpec, facts: VideoFacts) -> Timeline:
    return Timeline.covering(facts.duration_s, spec.geometry.fps or facts.fps)


@contextmanager
def _blaming(place: Place, key: str = "") -> Iterator[None]:
    """Gives an error the line of its key, or else that of its table."""
    try:
        yield
    except FeatbankError as error:
        raise FeatbankError(f"{place.of(key)}: {error}") from None
