"""heads report and list."""

from typing import TYPE_CHECKING

import click

import heads
from cli import options
from cli.printing import print_json, print_runs, print_table

if TYPE_CHECKING:
    from heads.reporting import Report


@click.command()
@options.task
@options.study
@options.as_json
def report(task: str | None, study: str, as_json: bool) -> None:
    """Compare all runs, and write the table as Markdown."""
    print_report(heads.report(study, task=task), as_json)


@click.command("list")
@options.study
@options.as_json
def list_runs(study: str, as_json: bool) -> None:
    """List the runs, and say which are stale."""
    from featbank.study.folder import Study
    from heads.reporting import stale_runs

    runs = heads.list_runs(study)
    stale = stale_runs(runs, Study(study))
    if as_json:
        print_json([run.summary() | {"stale": run.name in stale} for run in runs])
        return
    states = {run.name: "up to date" for run in runs} | {n: f"stale. {w}" for n, w in stale.items()}
    rows = (
        [run.marked_name, (s := run.settings).task, s.features, s.head, s.split, states[run.name]]
        for run in runs
    )
    print_table(["Run", "Task", "Features", "Head", "Split", "State"], rows, text_columns=6)


def print_report(made: "Report", as_json: bool) -> None:
    if as_json:
        print_json([run.summary() | {"stale": run.name in made.stale} for run in made.runs])
    else:
        print_runs(made.tables)
    click.echo(f"Wrote {made.path}", err=True)
