"""Stage 2: train a head on a feature set, and cross-validate it."""

import logging
from collections.abc import Iterable
from pathlib import Path

from featbank.errors import FeatbankError
from featbank.files import check_name, slug
from featbank.splits import default_split
from featbank.study.folder import Study
from heads.planning import Plan, Planner
from heads.recipes import Recipe
from heads.runs import Run
from heads.settings import Settings

log = logging.getLogger(__name__)
MAX_LOOKAHEAD_S = 60


def train(
    head: str = "transformer",
    *,
    study: str | Path = ".",
    features: str | None = None,
    name: str | None = None,
    task: str | None = None,
    split: str | Path | None = None,
    split_seed: int = 0,
    annot: float = 1.0,
    seed: int = 0,
    seeds: int = 1,
    lookahead: float = 0.0,
    steps: int | None = None,
    exclude: Iterable[str] = (),
    device: str | None = None,
) -> Run | list[Run]:
    """Train and score a head on every fold. Gives a list if that covers several tasks.

    A run that exists with these settings is returned as it is, unless it is stale.
    """
    if seeds < 1 or (steps is not None and steps < 1):
        raise FeatbankError("--seeds and --steps must be at least 1.")
    if not 0 <= lookahead <= MAX_LOOKAHEAD_S:
        raise FeatbankError(f"--lookahead must be from 0 to {MAX_LOOKAHEAD_S} seconds.")
    planner = Planner(Study(study))
    excluded = (exclude,) if isinstance(exclude, str) else tuple(sorted(set(exclude)))
    set_name, dataset = planner.features(features).name, planner.dataset(excluded)
    several = len(dataset.tasks) > 1
    work = {}
    for found in dataset.select(task):
        settings = Settings(
            features=set_name,
            head=head,
            task=found.name,
            split=str(split or default_split(found)),
            split_seed=split_seed,
            annot=float(annot),
            seeds=tuple(range(seed, seed + seeds)),
            lookahead_s=float(lookahead),
            exclude=excluded,
            recipe=Recipe() if steps is None else Recipe(steps=steps),
        )
        run_name = settings.default_name(with_task=several)
        if name is not None:
            suffix = f"-{slug(found.name)}" if several and task is None else ""
            run_name = check_name("run", name + suffix)
        path, plan = planner.study.root / "runs" / run_name, planner.plan(settings)
        if path in work:
            raise FeatbankError(f"Two tasks would share the run '{run_name}'. Leave out --name.")
        work[path] = plan, _current(path, plan)
    runs = [done or _carry_out(plan, path, device) for path, (plan, done) in work.items()]
    return runs if len(runs) > 1 else runs[0]


def _current(path: Path, plan: Plan) -> Run | None:
    """The run at `path` if it is up to date. Refuses one that has other settings."""
    if not path.exists():
        return None
    run = Run(path)
    ours, theirs = plan.settings.to_json(), run.settings.to_json()
    if differences := [f"{k} is {theirs[k]}, not {ours[k]}" for k in ours if ours[k] != theirs[k]]:
        raise FeatbankError(
            f"{path} was trained with other settings: {'; '.join(differences)}. "
            "Choose another --name, or delete that folder."
        )
    if run.record["inputs"] != plan.inputs():
        log.info("%s is stale: training it again.", run.name)
        return None
    log.info("%s is up to date.", run.name)
    return run


def _carry_out(plan: Plan, path: Path, device: str | None) -> Run:
    from heads.crossvalidation import cross_validate  # only now is torch worth importing

    return cross_validate(plan, path, device)
