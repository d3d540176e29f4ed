"""From a document's models to the steps that they need, with nothing done twice."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from featbank.backbones import find_architecture
from featbank.bank import Bank, SetSpec
from featbank.errors import FeatbankError, refuse
from featbank.extraction.settings import Source, resolve
from featbank.files import digest, slug
from featbank.splits import default_split, make_split
from featbank.study.dataset import Task
from featbank.study.folder import Study
from featbank.tuning.command import plan_tunings
from featbank.tuning.planning import Tuning
from featbank.tuning.recipes import usual_views
from heads.comparison import quick
from heads.comparison.block import Model, Place, Set
from heads.comparison.document import Document
from heads.comparison.keys import BACKBONE_KEYS, END_TO_END_KEYS
from heads.comparison.steps import Extract, Step, Train, Tune, is_extracted, read_run
from heads.planning import Planner
from heads.runs import Run
from heads.settings import (
    EndToEnd,
    Settings,
    decodes_unasked,
    listed,
    parse_lookahead,
    validates_unasked,
)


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
        self.study, self.bank, self.planner = study, Bank(study.bank_path), Planner(study)
        self.dataset = self.planner.dataset(())
        self.tasks = self.dataset.select(task)
        self.prefix = quick.PREFIX if is_quick else ""
        self._backbones: dict[str, Extract | Tune] = {}
        self._trains: dict[str, Train] = {}

    def trains(self, model: Model) -> Iterator[Train]:
        names = listed(model.settings["features"]) if "features" in model.settings else []
        with _blaming(model.place, "features"):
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
                asked = self._sized(asked)
        settings = _settings(asked, task)
        with _blaming(model.place, "split"):
            options: dict[str, Any] = {"annot": settings.annot, "validate": settings.validate}
            split = make_split(
                self.study, self.dataset, task, settings.split, seed=settings.split_seed, **options
            )
        wanted = [model.sets.get(name, name) for name in names] or [Set(asked, model.place)]
        sets = [self._set(found, settings, task) for found in wanted if not settings.end_to_end]
        needs = tuple(found for found in sets if not isinstance(found, str))
        with _blaming(model.place):
            features = ",".join(found if isinstance(found, str) else found.name for found in sets)
            settings = replace(settings, features=features or None)
            name = self._run_name(settings)
            if name not in self._trains:
                path = self.study.root / "runs" / name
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

    def _sized(self, asked: dict[str, Any]) -> dict[str, Any]:
        """A backbone's settings, shrunk for a trial."""
        if not self.prefix:
            return asked
        # A trial must find fault with the real settings too, and yet download nothing.
        named = (None, *find_architecture(asked["backbone"]).pretrained)
        self._source(asked | {"weights": "random"} if asked.get("weights") in named else asked)
        return quick.shrink_backbone(asked)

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

    def _set(self, wanted: Set | str, settings: Settings, task: Task) -> Extract | Tune | str:
        """The step that makes a set, or the name of one that exists."""
        if isinstance(wanted, str):
            return wanted
        is_tuned = wanted.settings.get("tune", "none") != "none"
        # The papers' heads read no grid and one view, so by default theirs is stored as if tuned.
        is_lean = is_tuned or settings.recipe == "paper"
        usual = {"grid": 0, "views": usual_views(settings.recipe)} if is_lean else {}
        with _blaming(wanted.place):
            asked = self._sized(usual | wanted.settings)
            step = self._tune(asked, settings, task) if is_tuned else self._extract(asked)
        return self._backbones.setdefault(step.name, step)

    def _source(self, asked: dict[str, Any]) -> Source:
        return resolve(self.study, **_backbone_options(asked))

    def _extract(self, asked: dict[str, Any]) -> Extract:
        source = self._source(asked)
        if source.tuned:
            raise FeatbankError(f'Name a tuned set as features = "{source.tuned.name}".')
        name = self._set_name(source.spec)
        cached = all(is_extracted(self.bank, name, task) for task in self.tasks)
        return Extract(name=name, spec=source.spec, options=_backbone_options(asked), cached=cached)

    def _set_name(self, spec: SetSpec) -> str:
        """Any set with these settings serves, whatever it is called."""
        own = f"{self.prefix}{slug(spec.backbone)}-{digest(spec.to_json())[:6]}"
        if self.prefix or own in self.bank:
            return own
        others = (name for name in self.bank if not name.startswith(quick.PREFIX))
        return next((name for name in others if self.planner.features(name).spec == spec), own)

    def _tune(self, asked: dict[str, Any], settings: Settings, task: Task) -> Tune:
        source, objective = self._source(asked), asked["tune"]
        shared = ("split_seed", "annot", "validate", "transductive", "recipe")
        options = {key: getattr(settings, key) for key in shared}
        options |= {"steps": asked.get("tune_steps"), "batch": asked.get("tune_batch")}
        videos = asked.get("videos") and self.study.root / asked["videos"]
        where: dict[str, Any] = {"task": task.name, "split": settings.split, "videos": videos}
        where["seed"] = settings.seeds[0]
        (tuning,) = plan_tunings(self.study, source, objective, options, name=None, **where)
        if self.prefix:
            name = self.prefix + tuning.folder.name
            (tuning,) = plan_tunings(self.study, source, objective, options, name=name, **where)
        name, jobs = tuning.folder.name, tuning.jobs
        cached = all(job.is_done() for job in jobs) and is_extracted(self.bank, name, task, jobs)
        return Tune(name=name, spec=source.spec, tuning=tuning, cached=cached)


def _backbone_options(asked: dict[str, Any]) -> dict[str, Any]:
    return {key: asked[key] for key in (*BACKBONE_KEYS, "grid", "views") if key in asked}


def _settings(asked: dict[str, Any], task: Task) -> Settings:
    """With the defaults of `train`, so that a run from the command line counts as cached."""
    joint = {key: asked[key] for key in (*BACKBONE_KEYS, *END_TO_END_KEYS) if key in asked}
    is_joint, recipe = asked.get("end_to_end", False), asked.get("recipe", "default")
    seed = asked.get("seed", 0)
    return Settings(
        features=asked.get("features"),
        end_to_end=EndToEnd(**joint) if is_joint else None,
        head=asked.get("head", "transformer"),
        average=asked.get("average", 1),
        decoder=asked.get("decoder", decodes_unasked(recipe, end_to_end=is_joint)),
        task=task.name,
        split=asked["split"],
        split_seed=asked.get("split_seed", 0),
        annot=asked.get("annot", 1.0),
        validate=asked.get("validate", False)
        or validates_unasked(recipe, asked["split"], end_to_end=is_joint),
        transductive=asked.get("transductive", False),
        exclude=(),
        seeds=tuple(range(seed, seed + asked.get("seeds", 1))),
        lookahead_s=parse_lookahead(asked.get("lookahead", 0)),
        recipe=recipe,
        steps=asked.get("steps"),
        batch=asked.get("batch"),
    )


@contextmanager
def _blaming(place: Place, key: str = "") -> Iterator[None]:
    """Gives an error the line of its key, or else that of its table."""
    try:
        yield
    except FeatbankError as error:
        raise FeatbankError(f"{place.of(key)}: {error}") from None
