"""Comparing a study's runs."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from featbank.errors import FeatbankError
from featbank.files import write_whole
from featbank.study.folder import Study
from heads.planning import Planner
from heads.reporting import markdown
from heads.reporting.table import Table, run_tables
from heads.runs import Run, list_runs


@dataclass(frozen=True, kw_only=True)
class Report:
    path: Path
    runs: list[Run]
    stale: dict[str, str]  # why, by run
    tables: list[Table]

    def _repr_markdown_(self) -> str:
        return markdown.render(self.tables)


def report(study: str | Path = ".", *, task: str | None = None) -> Report:
    """Compare all runs, and write reports/runs/report.md. An earlier report is kept beside it."""
    folder = Study(study)
    runs = [run for run in list_runs(study) if task in (None, run.settings.task)]
    if not runs:
        which = "" if task is None else f" of the task '{task}'"
        raise FeatbankError(f"{folder.root / 'runs'} holds no runs{which}. Run `heads train`.")
    stale = stale_runs(runs, folder)
    tables = run_tables(runs, stale)
    path = folder.root / "reports" / "runs" / "report.md"
    _write_keeping(path, markdown.render(tables))
    return Report(path=path, runs=runs, stale=stale, tables=tables)


def stale_runs(runs: list[Run], study: Study) -> dict[str, str]:
    planner = Planner(study)
    return {run.name: why for run in runs if (why := run.staleness(planner))}


def _write_keeping(path: Path, text: str) -> None:
    if path.exists():
        if path.read_bytes() == text.encode():
            return
        names = (path.with_stem(f"{path.stem}-earlier-{number}") for number in count(1))
        path.rename(next(name for name in names if not name.exists()))
    write_whole(path, text)
