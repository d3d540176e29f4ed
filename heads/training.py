"""Stage 2: train a head, and cross-validate it."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from featbank.errors import FeatbankError, differences
from featbank.files import check_name, slug
from featbank.geometry import Size, parse_size
from featbank.splits import default_split
from featbank.study.folder import Study
from featbank.timeline import Number
from featbank.tuning.recipes import check_schedule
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
    device: str | None = None,
) -> Run | list[Run]:
    """Train and score a head on every fold. Gives a list if that covers several tasks.

    Several `features` are joined, and several heads, `average` of each, are averaged as one model.
    `lookahead` is in seconds, or 'all'. Our recipe decodes gesture order unless `decoder` is False.
    On a tuned set, the task, split and budget default to those of its tuning. `backbone` and the
    options after it go with `end_to_end`. A run that exists with these settings is returned as
    it is, unless it is stale.
    """
    check_schedule(recipe, steps, batch)
    if seeds < 1 or not 1 <= average <= MAX_AVERAGE:
        raise FeatbankError(f"--seeds must be 1 or more, and --average from 1 to {MAX_AVERAGE}.")
    head = ",".join(_names(head))
    decoder = decodes_unasked(recipe, head, end_to_end=end_to_end) if decoder is None else decoder
    joint = EndToEnd(
        backbone=backbone,
        weights=None if weights is None else str(weights),
        protocol=protocol,
        window_step=window_step,
        fps=None if fps is None else str(fps),
        frames=frames,
        stride=stride,
        size=None if size is None else "x".join(map(str, parse_size(size))),
    )
    if features if end_to_end else joint != EndToEnd():
        raise FeatbankError(
            "Give either --features, or --end-to-end with --backbone and the backbone's options."
        )
    draws_curves = validates_unasked(recipe, split, end_to_end=end_to_end)
    planner = Planner(Study(study))
    names = [] if end_to_end else _names(features or planner.features(None).name)
    tuned: dict[str, Any] = planner.tuning(names)
    excluded = (exclude,) if isinstance(exclude, str) else tuple(sorted(set(exclude)))
    dataset = planner.dataset(excluded)
    tasks, work = dataset.select(task or tuned.get("task") or None), {}
    for found in tasks:
        settings = Settings(
            features=",".join(names) or None,
            end_to_end=joint if end_to_end else None,
            head=head,
            average=average,
            decoder=decoder,
            task=found.name,
            split=str(split or tuned.get("split") or default_split(found)),
            split_seed=tuned.get("split_seed", 0) if split_seed is None else split_seed,
            annot=float(tuned.get("annot", 1) if annot is None else annot),
            validate=validate or tuned.get("validate", draws_curves),
            transductive=transductive or tuned.get("transductive", False),
            exclude=excluded,
            seeds=tuple(range(seed, seed + seeds)),
            lookahead_s=parse_lookahead(lookahead),
            recipe=recipe,
            steps=steps,
            batch=batch,
        )
        run_name = settings.default_name(with_task=len(dataset.tasks) > 1)
        if name is not None:
            run_name = check_name("run", name + f"-{slug(found.name)}" * (len(tasks) > 1))
        path, plan = planner.study.root / "runs" / run_name, planner.plan(settings, run_name)
        if path in work:
            raise FeatbankError(f"Two tasks would share the run '{run_name}'. Leave out --name.")
        work[path] = plan, _current(path, plan)
    runs = [done or _carry_out(plan, path, device) for path, (plan, done) in work.items()]
    return runs if len(runs) > 1 else runs[0]


def _names(given: str | Sequence[str]) -> list[str]:
    return listed(given if isinstance(given, str) else ",".join(given))


def _current(path: Path, plan: Plan) -> Run | None:
    """The run at `path` if it is up to date. Refuses one that has other settings."""
    if not path.exists():
        return None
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
        return None
    if run.record["inputs"] != plan.inputs():
        log.info("%s is stale: training it again.", run.name)
        return None
    log.info("%s is up to date.", run.name)
    return run


def _carry_out(plan: Plan, path: Path, device: str | None) -> Run:
    from heads.crossvalidation import cross_validate  # only now is torch worth importing

    return cross_validate(plan, path, device)
