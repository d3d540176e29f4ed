"""Making a report: run what a document asks for, and write its page."""

import json
import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from featbank import __version__
from featbank.errors import FeatbankError
from featbank.files import digest, slug
from featbank.jobs.runner import Devices, Runner
from featbank.study.folder import Study
from heads.comparison.document import read_document
from heads.comparison.planning import plan_document
from heads.comparison.running import Planned, carry_out, describe, plan_lines
from heads.reporting import folder, outline
from heads.reporting.context import Context
from heads.reporting.formats import markdown
from heads.reporting.outline import Comparison, Outline
from heads.reporting.parts import Table, Text
from heads.reporting.rows import Row
from heads.reporting.tables.overview import LEGEND
from heads.runs import Run

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Report:
    path: Path  # of the page; the other files lie beside it
    runs: list[Run]
    stale: dict[str, str]  # why, by run
    failed: dict[str, str]
    tables: list[Table]  # an overview of each group of runs
    rows: list[dict[str, Any]]  # what `heads report --json` prints

    def _repr_markdown_(self) -> str:
        return markdown.render([*self.tables, Text(LEGEND)])


def report(
    doc: str | Path | None = None,
    *,
    study: str | Path = ".",
    task: str | None = None,
    baseline: str | None = None,
    train: bool = True,
    quick: bool = False,
    device: Devices = None,
    slurm: bool = False,
) -> Report:
    """Run what a comparison document asks for, and write reports/<doc>/index.html.

    `doc` is a Markdown file or a built-in's name. Without one, all the study's runs are compared,
    with the run `baseline`. A model that fails is listed in the result's `failed`. The steps
    are spread over every GPU, over the devices named, or with `slurm` over a cluster.
    """
    context = Context(Study(study))
    if doc is None:
        if quick:
            raise FeatbankError(
                "--quick is a trial run of a document. Name one, such as gazis2022."
            )
        return _write(_name("runs", task), outline.of_runs(context, task, baseline), context)
    if baseline is not None:
        raise FeatbankError(f'{doc}: a document names its own baseline, as baseline = "NAME".')
    document = read_document(doc, context.study.root)
    plan = partial(plan_document, document, context.study, task=task, is_quick=quick)
    if train:
        options = document, task, quick
        with Runner(
            context.study, device, slurm=slurm, command="report", options=options
        ) as runner:
            schedule = plan()
            log.info("\n".join(plan_lines(describe(schedule, context.study, device, slurm=slurm))))
            failures = carry_out(schedule, runner)
    else:
        schedule, failures = plan(), None
    name = _name(document.name, task) + "-quick" * quick
    return _write(name, outline.of_document(document, schedule, failures), context)


def plan_report(
    doc: str | Path,
    *,
    study: str | Path = ".",
    task: str | None = None,
    quick: bool = False,
    device: Devices = None,
    slurm: bool = False,
) -> list[Planned]:
    """Check a document, and list the steps that `report` would take. Nothing is trained."""
    found = Study(study)
    schedule = plan_document(read_document(doc, found.root), found, task=task, is_quick=quick)
    return describe(schedule, found, device, slurm=slurm)


def _name(name: str, task: str | None) -> str:
    name = name.strip(". ") or "report"
    return name if task is None else f"{name}-{slug(task)}"


def _write(name: str, items: Outline, context: Context) -> Report:
    rows = [row for item in items if isinstance(item, Comparison) for row in item.rows]
    place, key = context.study.root / "reports" / name, _key(items, rows, context)
    if (manifest := folder.read_current(place, key)) is None:
        from heads.reporting.assembly import Assembly  # imports matplotlib

        made = Assembly(items, rows, context)
        manifest = {"key": key, "tables": list(map(vars, made.tables)), "rows": made.rows}
        manifest = json.loads(json.dumps(manifest))  # as a later call will read it
        folder.write(place, made.parts, manifest)
    return Report(
        path=place / folder.PAGE,
        runs=list({row.run_name: row.run for row in rows if row.run}.values()),
        stale={row.run_name: row.stale for row in rows if row.stale},
        failed={row.run_name: row.failure for row in rows if row.failure},
        tables=[Table(**table) for table in manifest["tables"]],
        rows=manifest["rows"],
    )


def _key(items: Outline, rows: list[Row], context: Context) -> str:
    """A hash of all that the report shows."""
    layout = [i if isinstance(i, str) else vars(i) | {"rows": len(i.rows)} for i in items]
    states = [
        digest(row.name, row.family, row.run_name, row.stale, row.failure, row.run and row.record)
        for row in rows
    ]
    return digest(
        __version__, layout, states, context.subjects(rows), context.study.config.gestures
    )
