"""Stage 2: train a head, and cross-validate it."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

from featbank.errors import FeatbankError, differences
from featbank.files import check_name, slug
from featbank.geometry import Size, parse_size
from featbank.jobs.runner import Devices, Job, Runner, device_names
from featbank.splits import default_split
from featbank.study.dataset import Task
from featbank.study.folder import Study
from featbank.timeline import Number
from featbank.tuning.recipes import check_schedule
from featbank.tuning.running import run_tuning
from heads.planning import Plan, Planner
from heads.runs import DamagedRun, Run
from heads.settings import (
    MAX_AVERAGE,
    EndToEnd,
    Settings,
    decodes_unasked,
    listed,
    parse_lookahead,
    validates_unasked,
)

log = logging.getLogger(__name__)


def train(
    head: str | Sequence[str] = "transformer",
    *,
    study: str | Path = ".",
    features: str | Sequence[str] | None = None,
    name: str | None = None,
    task: str | None = None,
    split: str | Path | None = None,
    split_seed: int | None = None,
    annot: float | None = None,
    validate: bool = False,
    transductive: bool = False,
    exclude: Iterable[str] = (),
    seed: int = 0,
    seeds: int = 1,
    lookahead: float | str | None = 0.0,
    average: int = 1,
    decoder: bool | None = None,
    recipe: str = "default",
    steps: int | None = None,
    batch: int | None = None,
    end_to_end: bool = False,
    backbone: str | None = None,
    weights: str | Path | None = None,
    protocol: str = "window",
    window_step: int | None = None,
    fps: Number | None = None,
    frames: int | None = None,
    stride: int | None = None,
    size: Size | None = None,
    device: Devices = None,
    slurm: bool = False,
) -> Run | list[Run]:
    """Train and score a head on every fold. Gives a list if that covers several tasks.

    Several `features` are joined, and several heads, `average` of each, are averaged as one model.
    `lookahead` is in seconds, or 'all'. Our recipe decodes gesture order unless `decoder` is False.
    On a tuned set, the task, split and budget default to those of its tuning. `backbone` and the
    options after it go with `end_to_end`. A run that exists with these settings is returned as
    it is, unless it is stale. End-to-end folds are spread over every GPU, over the devices named,
    or with `slurm` over a cluster.
    """
    exclude = (exclude,) if isinstance(exclude, str) else tuple(sorted(set(exclude)))
    asked = dict(locals())
    check_schedule(recipe, steps, batch)
    if seeds < 1 or not 1 <= average <= MAX_AVERAGE:
        raise FeatbankError(f"--seeds must be 1 or more, and --average from 1 to {MAX_AVERAGE}.")
    if features if end_to_end else _joint(asked) != EndToEnd():
        raise FeatbankError(
            "Give either --features, or --end-to-end with --backbone and the backbone's options."
        )
    with Runner(Study(study), device, slurm=slurm, command="train", options=asked) as runner:
        work = _plan(Planner(runner.study), asked)
        todo = [(path, plan) for path, plan in work.items() if not _is_current(path, plan)]
        if end_to_end or slurm:
            runner.each(lambda found: _carry_out(runner, *found), todo)
        else:  # all the folds of a head on the bank share one device
            for path, plan in todo:
                _cross_validate(plan, path, next(iter(device_names(device)), None))
    runs = list(map(Run, work))
    return runs if len(runs) > 1 else runs[0]


DEFAULTS = {name: found.default for name, found in signature(train).parameters.items()}


def settings_of(given: Mapping[str, Any], task: Task, tuned: Mapping[str, Any]) -> Settings:
    """From options of `train`. Those left out follow the features' tuning, or else the defaults."""
    asked = DEFAULTS | dict(given)
    head, recipe, is_joint = ",".join(_names(asked["head"])), asked["recipe"], asked["end_to_end"]
    decoder, split_seed, annot = asked["decoder"], asked["split_seed"], asked["annot"]
    split = str(asked["split"] or tuned.get("split") or default_split(task))
    draws_curves = validates_unasked(recipe, split, end_to_end=is_joint)
    return Settings(
        features=asked["features"],
        end_to_end=_joint(asked) if is_joint else None,
        head=head,
        average=asked["average"],
        decoder=decodes_unasked(recipe, head, end_to_end=is_joint) if decoder is None else decoder,
        task=task.name,
        split=split,
        split_seed=tuned.get("split_seed", 0) if split_seed is None else split_seed,
        annot=float(tuned.get("annot", 1) if annot is None else annot),
        validate=asked["validate"] or tuned.get("validate", draws_curves),
        transductive=asked["transductive"] or tuned.get("transductive", False),
        exclude=asked["exclude"],
        seeds=tuple(range(asked["seed"], asked["seed"] + asked["seeds"])),
        lookahead_s=parse_lookahead(asked["lookahead"]),
        recipe=recipe,
        steps=asked["steps"],
        batch=asked["batch"],
    )


def _joint(asked: Mapping[str, Any]) -> EndToEnd:
    weights, fps, size = asked["weights"], asked["fps"], asked["size"]
    return EndToEnd(
        **{key: asked[key] for key in ("backbone", "protocol", "window_step", "frames", "stride")},
        weights=None if weights is None else str(weights),
        fps=None if fps is None else str(fps),
        size=None if size is None else "x".join(map(str, parse_size(size))),
    )


def _plan(planner: Planner, asked: dict[str, Any]) -> dict[Path, Plan]:
    """Each task's run."""
    names = [] if asked["end_to_end"] else _names(asked["features"] or planner.features(None).name)
    tuned, dataset, work = planner.tuning(names), planner.dataset(asked["exclude"]), {}
    tasks = dataset.select(asked["task"] or tuned.get("task") or None)
    for task in tasks:
        settings = settings_of(asked | {"features": ",".join(names) or None}, task, tuned)
        name = settings.default_name(with_task=len(dataset.tasks) > 1)
        if asked["name"] is not None:
            name = check_name("run", asked["name"] + f"-{slug(task.name)}" * (len(tasks) > 1))
        if (path := planner.study.root / "runs" / name) in work:
            raise FeatbankError(f"Two tasks would share the run '{name}'. Leave out --name.")
        work[path] = planner.plan(settings, name)
    return work


def _names(given: str | Sequence[str]) -> list[str]:
    return listed(given if isinstance(given, str) else ",".join(given))


def _is_current(path: Path, plan: Plan) -> bool:
    """Whether the run at `path` is up to date. Refuses one that has other settings."""
    if not path.exists():
        return False
    try:
        run = Run(path)
        if found := differences(run.settings.to_json(), plan.settings.to_json()):
            raise FeatbankError(
                f"{path} was trained with other settings: {found}. "
                "Choose another --name, or delete that folder."
            )
        run.verify()
    except DamagedRun:
        log.info("%s is damaged: training it again.", path.name)
        return False
    is_current = bool(run.record["inputs"] == plan.inputs())
    log.info("%s is %s.", run.name, "up to date" if is_current else "stale: training it again")
    return is_current


def _carry_out(runner: Runner, path: Path, plan: Plan) -> None:
    runner.each(partial(run_tuning, runner), plan.tunings)
    runner.run(f"Training {path.name}", [Job(path.name, partial(_cross_validate, plan, path))])


def _cross_validate(plan: Plan, path: Path, device: str | None) -> None:
    from heads.crossvalidation import cross_validate  # only now is torch worth importing

    cross_validate(plan, path, device)
