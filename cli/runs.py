"""heads report and list."""

from typing import TYPE_CHECKING, Any

import click

import heads
from cli import options
from cli.printing import print_json, print_runs, print_table

if TYPE_CHECKING:
    from heads.comparison.running import Planned
    from heads.reporting.command import Report


@click.command()
@click.argument("doc", required=False)
@click.option("--dry-run", is_flag=True, help="Check DOC and show the plan, with its time.")
@click.option("--no-train", is_flag=True, help="Show only the results that exist.")
@click.option("--quick", is_flag=True, help="A trial run: tiny sizes and random weights.")
@click.option("--copy", metavar="NAME", help="Write a built-in comparison here as NAME.md.")
@click.option("--baseline", metavar="RUN", help="Without DOC: the run to test the others against.")
@options.task
@options.devices
@options.study
@options.as_json
def report(
    doc: str | None,
    dry_run: bool,
    no_train: bool,
    copy: str | None,
    baseline: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Run the comparison in DOC, and write its report. Without DOC, compare all runs.

    DOC is a Markdown file with comparison blocks, or a built-in: laptop, best, gazis2022 or
    men2024.
    """
    if copy is not None:
        if doc is not None:
            raise click.UsageError("--copy takes no DOC.")
        path = str(heads.copy_document(copy))
        print_json(path) if as_json else click.echo(path)
    elif dry_run:
        if doc is None:
            raise click.UsageError("--dry-run shows the plan of a DOC. Name one.")
        _print_plan(heads.plan_report(doc, **settings), as_json)
    else:
        made = heads.report(doc, baseline=baseline, train=not no_train, **settings)
        print_report(made, as_json)
        if made.failed:
            raise click.ClickException(f"These runs failed: {', '.join(made.failed)}.")


@click.command("list")
@options.study
@options.as_json
def list_runs(study: str, as_json: bool) -> None:
    """List the runs, and say which are stale."""
    from featbank.study.folder import Study
    from heads.reporting.outline import stale_runs

    runs = heads.list_runs(study)
    stale = stale_runs(runs, Study(study))
    if as_json:
        print_json([run.summary() | {"stale": run.name in stale} for run in runs])
        return
    states = {run.name: "up to date" for run in runs} | {n: f"stale. {w}" for n, w in stale.items()}
    rows = (
        [
            run.marked_name,
            (s := run.settings).task,
            s.features or "end to end",
            s.head,
            s.split,
            states[run.name],
        ]
        for run in runs
    )
    print_table(["Run", "Task", "Features", "Head", "Split", "State"], rows, text_columns=6)


def print_report(made: "Report", as_json: bool) -> None:
    if as_json:
        print_json(made.rows)
    else:
        print_runs(made.tables)
    click.echo(f"The report is {made.path}", err=True)


def _print_plan(plan: list["Planned"], as_json: bool) -> None:
    from heads.comparison.running import plan_lines

    if as_json:
        print_json(list(map(vars, plan)))
    else:
        click.echo("\n".join(plan_lines(plan)))
