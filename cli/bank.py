"""featbank list, verify and remove."""

from typing import TYPE_CHECKING, Any

import click

import featbank
import heads
from cli import options
from cli.printing import print_json, print_table

if TYPE_CHECKING:
    from featbank.bank import AnySet, Bank


@click.command("list")
@options.study
@options.as_json
def list_sets(study: str, as_json: bool) -> None:
    """List the feature sets."""
    print_sets(list(_bank(study).values()), as_json)


@click.command()
@click.argument("names", metavar="[SET]...", nargs=-1)
@options.study
@options.as_json
def verify(names: tuple[str, ...], study: str, as_json: bool) -> None:
    """Read sets against their checksums, and compare them with the videos."""
    problems = featbank.verify(study, names)
    if as_json:
        print_json(problems)
    else:
        for name, found in problems.items():
            click.echo(f"{name}: {'has problems' if found else 'whole and up to date'}")
    if lines := [line for found in problems.values() for line in found]:
        raise click.ClickException("\n".join(lines))


@click.command()
@click.argument("name", metavar="SET")
@options.study
@options.as_json
def remove(name: str, study: str, as_json: bool) -> None:
    """Delete a feature set that no run uses."""
    heads.remove_set(name, study)
    if as_json:
        print_json({"removed": name})
    else:
        click.echo(f"Removed {name}")


def print_sets(sets: "AnySet | list[AnySet]", as_json: bool) -> None:
    summaries = [found.summary() for found in (sets if isinstance(sets, list) else [sets])]
    if as_json:
        print_json(summaries if isinstance(sets, list) else summaries[0])
        return
    keys = [
        "set",
        "backbone",
        "weights",
        "fps",
        "frames",
        "size",
        "grid",
        "views",
        "videos",
        "rows",
    ]
    rows = (
        summary
        | {"weights": _weights(summary), "size": "×".join(map(str, summary["size"]))}
        | ({"frames": "?", "size": "?"} if "imported" in summary else {})
        for summary in summaries
    )
    print_table(
        [key.capitalize() for key in keys], ([r[k] for k in keys] for r in rows), text_columns=3
    )


def _weights(summary: dict[str, Any]) -> str:
    if "imported" in summary:
        return "unknown origin"
    if "tuning" in summary:
        return f"{summary['tuning']['objective']} × {summary['folds']}"
    return str(summary["weights"][:8])


def _bank(study: str) -> "Bank":
    from featbank.bank import Bank
    from featbank.study.folder import Study

    return Bank(Study(study).bank_path)
