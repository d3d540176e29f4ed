"""Results, on stdout. Names are printed as text, never as markup."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from heads.reporting.parts import Table


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: int = 1
) -> None:
    """Columns after the first `text_columns` are figures. Nothing is cut to fit the screen."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(header):
        table.add_column(heading, justify="left" if index < text_columns else "right")
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False, width=1000).print(table)


def print_runs(tables: Iterable["Table"]) -> None:
    from heads.reporting.parts import MINUS  # which a Windows pipe cannot encode
    from heads.reporting.tables.overview import LEGEND

    for table in tables:
        click.secho(table.caption, bold=True)
        print_table(table.header, table.rows, text_columns=table.text_columns)
        click.echo("".join(f"{note}\n" for note in table.notes).replace(MINUS, "-"))
    click.secho(click.wrap_text(LEGEND, width=100), dim=True)
