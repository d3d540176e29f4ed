"""Training a backbone on a study, fold by fold, before extracting with it."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from featbank.bank import AnySet, Bank
from featbank.errors import FeatbankError, UnknownName, refuse
from featbank.extraction.filling import fill_set
from featbank.extraction.settings import Source, resolve
from featbank.files import check_name, locate
from featbank.geometry import Size
from featbank.jobs.runner import Devices, Runner
from featbank.splits import default_split, make_split
from featbank.splits.leaks import Guard
from featbank.study.dataset import read_dataset
from featbank.study.folder import Study
from featbank.timeline import Number
from featbank.tuning.naming import default_name
from featbank.tuning.objectives import OBJECTIVES, Objective
from featbank.tuning.planning import Material, Tuning, fold_materials, usual_recipe, whole_material
from featbank.tuning.recipes import GAZIS, check_schedule, usual_views
from featbank.tuning.running import check_name_is_free, run_tuning


def tune(
    backbone: str | None = None,
    objective: str = "supervised",
    *,
    study: str | Path = ".",
    weights: str | Path | None = None,
    name: str | None = None,
    task: str | None = None,
    split: str | Path | None = None,
    split_seed: int | None = None,
    annot: float | None = None,
    validate: bool = False,
    videos: str | Path | None = None,
    transductive: bool = False,
    recipe: str = "default",
    steps: int | None = None,
    batch: int | None = None,
    seed: int = 0,
    fps: Number | None = None,
    frames: int | None = None,
    stride: int | None = None,
    size: Size | None = None,
    grid: int = 0,
    views: int | None = None,
    device: Devices = None,
    slurm: bool = False,
) -> AnySet | list[AnySet]:
    """Train a backbone for each fold, then extract with each. Gives a list for several tasks.

    Folds that are done are kept, and an interrupted one resumes. `videos` names a folder outside
    the study to self-supervise on, once for all folds. The folds are spread over every GPU, over
    the devices named, or with `slurm` over a cluster.
    """
    if objective not in OBJECTIVES:
        raise UnknownName("objective", objective, OBJECTIVES)
    check_schedule(recipe, steps, batch)
    folder, views = Study(study), usual_views(recipe) if views is None else views
    geometry: dict[str, Any] = {"fps": fps, "frames": frames, "stride": stride, "size": size}
    source = resolve(folder, backbone, weights=weights, grid=grid, views=views, **geometry)
    earlier = source.tuning
    asked: dict[str, Any] = {
        "split_seed": earlier.get("split_seed", 0) if split_seed is None else split_seed,
        "annot": float(earlier.get("annot", 1) if annot is None else annot),
        "validate": validate or earlier.get("validate", False),
    }
    asked |= {"transductive": transductive, "recipe": recipe, "steps": steps, "batch": batch}
    where: dict[str, Any] = {"task": task, "split": split, "videos": videos}
    options = source.spec, objective, asked, where, name, seed
    with Runner(folder, device, slurm=slurm, command="tune", options=options) as runner:
        if videos is not None:
            runner.index(Study.of_archive(videos, folder))
        tunings = plan_tunings(folder, source, objective, asked, name=name, seed=seed, **where)
        sets = runner.each(partial(_tune_and_extract, runner), tunings)
    return sets if len(sets) > 1 else sets[0]


def _tune_and_extract(runner: Runner, tuning: Tuning) -> AnySet:
    run_tuning(runner, tuning)
    return extract_tuned(runner, tuning)


def extract_tuned(runner: Runner, tuning: Tuning) -> AnySet:
    name, spec = tuning.folder.name, tuning.spec
    source = resolve(runner.study, weights=name, grid=spec.grid, views=spec.views)
    return fill_set(runner, source, name)


def plan_tunings(
    folder: Study,
    source: Source,
    objective: str,
    asked: dict[str, Any],
    *,
    name: str | None,
    seed: int,
    task: str | None,
    split: str | Path | None,
    videos: str | Path | None,
) -> list[Tuning]:
    """What `tune` would train, checked. `asked` holds its options for folds and schedule."""
    aim = OBJECTIVES[objective](asked["recipe"] == "paper")
    schedule = GAZIS if asked["recipe"] == "paper" else usual_recipe(source, aim)
    if aim.uses_labels and videos is not None:
        raise FeatbankError(f"--videos has no labels, which the objective '{objective}' needs.")
    if not aim.uses_labels and (videos is not None or asked["transductive"] or split == "none"):
        if videos is not None and not asked["transductive"] and split != "none":
            _check_archive(folder, Study.of_archive(videos, folder))
        work = [_without_folds(folder, source, task, videos)]
    else:
        work = _by_task(folder, source, aim, task, split, asked)

    bank, tunings = Bank(folder.bank_path), []
    for settings, materials in work:
        settings = asked | settings | ({} if aim.uses_labels else {"annot": 1.0})
        named = default_name(folder, source, objective, seed, settings, name, several=len(work) > 1)
        tuning = Tuning(
            bank.backbones(check_name("feature set", named)),
            materials,
            spec=source.spec,
            objective=aim,
            recipe=schedule.adjusted(steps=asked["steps"], batch=asked["batch"]),
            seed=seed,
            settings=settings,
        )
        check_name_is_free(tuning)
        bank.matching(named, replace(source.spec, weights=f"tuned:{named}"), tuning.settings)
        tunings.append(tuning)
    return tunings


Work = tuple[dict[str, Any], list[Material]]


def _by_task(
    study: Study,
    source: Source,
    objective: Objective,
    task: str | None,
    split: str | Path | None,
    asked: dict[str, Any],
) -> list[Work]:
    dataset, work = read_dataset(study, banked=Bank(study.bank_path).facts()), []
    earlier = source.tuning
    for found in dataset.select(task or earlier.get("task") or None):
        name = str(split or earlier.get("split") or default_split(found))
        options = {
            "seed": asked["split_seed"],
            "annot": asked["annot"],
            "validate": asked["validate"],
        }
        guard = Guard(dataset, found, make_split(study, dataset, found, name, **options))
        materials = fold_materials(
            study, guard, source, objective, transductive=asked["transductive"]
        )
        work.append(({"task": found.name, "split": name}, materials))
    return work


def _check_archive(study: Study, archive: Study) -> None:
    """A backbone that serves every fold must have seen no video that one of them tests."""
    recordings = read_dataset(study, banked=Bank(study.bank_path).facts()).recordings.values()
    labelled = {r.facts.fingerprint: r.name for r in recordings if r.segments}
    refuse(
        f"{archive.videos[name]} would leak: it is the study's video "
        f"'{labelled[facts.fingerprint]}'. Move it out of the archive, or pass --transductive, "
        "which every table will show."
        for name, facts in archive.facts.items()
        if facts.fingerprint in labelled
    )


def _without_folds(
    study: Study, source: Source, task: str | None, archive: str | Path | None
) -> Work:
    """Self-supervision needs no labels, so one backbone can serve every task."""
    seen = study if archive is None else Study.of_archive(archive, study)
    seen.require_videos()
    names = seen.videos_of(task or "") if archive is None else seen.videos.keys()
    refuse(text for video, text in seen.unreadable.items() if video in names)
    subjects = dict.fromkeys(sorted(names), "")
    if archive is None:
        dataset = read_dataset(study)
        refuse(dataset.missing_subjects(study.trials_path))
        subjects = {video: dataset.recordings[video].trial.subject for video in subjects}
    settings: dict[str, Any] = {
        "task": task or "",
        "split": None,
        "split_seed": 0,
        "validate": False,
    }
    settings |= {"archive": archive and locate(Path(archive).expanduser(), study.root)}
    return settings, [whole_material(seen, subjects, source)]
