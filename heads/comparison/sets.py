"""The steps that make a document's feature sets, each planned once."""

from collections.abc import Sequence
from typing import Any

from featbank.backbones import find_architecture
from featbank.bank import Bank, SetSpec
from featbank.errors import FeatbankError
from featbank.extraction.settings import Source, resolve
from featbank.files import digest, slug
from featbank.study.dataset import Task
from featbank.tuning.command import plan_tunings
from featbank.tuning.recipes import usual_views
from heads.comparison import quick
from heads.comparison.block import Set
from heads.comparison.keys import BACKBONE_KEYS
from heads.comparison.steps import Extract, Tune, is_extracted
from heads.planning import Planner
from heads.settings import Settings


class SetPlanner:
    def __init__(self, planner: Planner, tasks: Sequence[Task], prefix: str) -> None:
        """A `prefix` marks a trial."""
        self._planner, self._study, self._tasks = planner, planner.study, tasks
        self._bank, self._prefix = Bank(planner.study.bank_path), prefix
        self._steps: dict[str, Extract | Tune] = {}

    def step(self, wanted: Set, settings: Settings, task: Task, fps: str | None) -> Extract | Tune:
        """For a run with these `settings`. In a trial, `fps` is a rate that it must keep to."""
        is_tuned = wanted.settings.get("tune", "none") != "none"
        # The papers' heads read no grid and one view, so their sets are as lean as tuned ones.
        is_lean = is_tuned or settings.recipe == "paper"
        usual = {"grid": 0, "views": usual_views(settings.recipe)} if is_lean else {}
        asked = self.sized(usual | wanted.settings, fps)
        step = self._tune(asked, settings, task) if is_tuned else self._extract(asked, wanted.name)
        return self._steps.setdefault(step.name, step)

    def sized(self, asked: dict[str, Any], fps: str | None = None) -> dict[str, Any]:
        """A backbone's settings, shrunk for a trial."""
        if not self._prefix:
            return asked
        # A trial must find fault with the real settings too, and yet download nothing.
        named = (None, *find_architecture(asked["backbone"]).pretrained)
        self._source(asked | {"weights": "random"} if asked.get("weights") in named else asked)
        return quick.shrink_backbone(asked, fps or quick.FPS)

    def _source(self, asked: dict[str, Any]) -> Source:
        options = {key: asked[key] for key in (*BACKBONE_KEYS, "grid", "views") if key in asked}
        return resolve(self._study, **options)

    def _extract(self, asked: dict[str, Any], wish: str) -> Extract:
        source = self._source(asked)
        if source.tuned:
            raise FeatbankError(f'Name a tuned set as features = "{source.tuned.name}".')
        name = self._name(source.spec, wish)
        cached = all(is_extracted(self._bank, name, task) for task in self._tasks)
        return Extract(name=name, spec=source.spec, source=source, cached=cached)

    def _name(self, spec: SetSpec, wish: str) -> str:
        """Any set with these settings serves, whatever it is called."""
        own = f"{self._prefix}{slug(spec.backbone)}-{digest(spec.to_json())[:6]}"
        if self._prefix or own in self._bank:
            return own
        stored = {name: self._planner.features(name).spec for name in self._bank}
        known = stored | {n: s.spec for n, s in self._steps.items() if isinstance(s, Extract)}
        same = (name for name in known if known[name] == spec and not name.startswith(quick.PREFIX))
        is_free = wish == slug(wish) and wish.casefold() not in map(str.casefold, known)
        return next(same, wish if is_free else own)

    def _tune(self, asked: dict[str, Any], settings: Settings, task: Task) -> Tune:
        source, objective, study = self._source(asked), asked["tune"], self._study
        shared = ("split_seed", "annot", "validate", "transductive", "recipe")
        options = {key: getattr(settings, key) for key in shared}
        options |= {"steps": asked.get("tune_steps"), "batch": asked.get("tune_batch")}
        videos = asked.get("videos") and study.root / asked["videos"]
        where: dict[str, Any] = {"task": task.name, "split": settings.split, "videos": videos}
        where["seed"] = settings.seeds[0]
        (tuning,) = plan_tunings(study, source, objective, options, name=None, **where)
        if self._prefix:
            name = self._prefix + tuning.folder.name
            (tuning,) = plan_tunings(study, source, objective, options, name=name, **where)
        name, jobs = tuning.folder.name, tuning.jobs
        cached = all(job.is_done() for job in jobs) and is_extracted(self._bank, name, task, jobs)
        return Tune(name=name, spec=source.spec, tuning=tuning, cached=cached)
