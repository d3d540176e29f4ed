"""What a report is to hold: prose, and comparisons between it. Nothing is measured yet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from featbank.errors import FeatbankError, UnknownName
from featbank.files import digest
from featbank.study.folder import Study
from heads.comparison.block import Model
from heads.comparison.document import Document
from heads.comparison.planning import Schedule
from heads.comparison.steps import Step, Train
from heads.planning import Planner
from heads.reporting.context import Context
from heads.reporting.rows import Row, row_of
from heads.runs import DamagedRun, Run, list_runs


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]
    baseline: str | None = None
    metrics: Sequence[str] = ()
    published: Sequence[Mapping[str, Any]] = ()


Outline = list[str | Comparison]


def of_document(
    document: Document, schedule: Schedule, failures: Mapping[Step, str] | None
) -> Outline:
    """`failures` is None if the schedule was not carried out."""
    planned = iter(schedule.blocks)
    return [
        part
        if isinstance(part, str)
        else Comparison(
            [_row(model, train, failures) for model, train in next(planned)],
            part.baseline,
            part.metrics,
            part.published,
        )
        for part in document.parts
    ]


def of_runs(context: Context, task: str | None, baseline: str | None) -> Outline:
    study = context.study
    runs = [run for run in list_runs(study.root) if task in (None, run.settings.task)]
    if not runs:
        which = "" if task is None else f" of the task '{task}'"
        raise FeatbankError(f"{study.root / 'runs'} holds no runs{which}. Run `heads train`.")
    if baseline is not None and baseline not in (names := [run.name for run in runs]):
        raise UnknownName("run", baseline, names)
    stale = stale_runs(runs, study)
    runs.sort(key=lambda run: (run.settings.task, run.settings.split, -run.settings.annot))
    rows = [_checked(row_of(run, stale.get(run.name), _family(run, context))) for run in runs]
    return ["# All runs", Comparison(rows, baseline)]


def stale_runs(runs: list[Run], study: Study) -> dict[str, str]:
    planner = Planner(study)
    return {run.name: why for run in runs if (why := run.staleness(planner))}


def _row(model: Model, train: Train, failures: Mapping[Step, str] | None) -> Row:
    failure = failures.get(train) if failures else None
    row = Row(
        name=model.label,
        model=model.name,
        family=model.label,
        run_name=train.name,
        settings=train.settings,
        run=None if failure else train.run(),
        stale=train.stale if failures is None else None,
        failure=failure,
    )
    return _checked(row)


def _checked(row: Row) -> Row:
    """A damaged run is shown as failed, and stops no other."""
    try:
        if row.run:
            row.run.verify()
    except DamagedRun as error:
        return replace(row, run=None, stale=None, failure=str(error))
    return row


def _family(run: Run, context: Context) -> str:
    """A backbone that was tuned with labels has another name for each budget."""
    sets = [
        (tuning | {"annot": 1}, spec["grid"], spec["views"])
        if (tuning := context.tuning(name))
        else name
        for name, spec in zip(run.settings.feature_sets, run.record["sets"], strict=False)
    ]
    return digest(replace(run.settings, annot=1, features=None).to_json(), sets)
