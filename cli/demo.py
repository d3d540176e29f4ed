"""heads demo."""

import click

import heads
from cli import options
from cli.runs import print_report


@click.command()
@click.argument("folder", metavar="[DIR]", default="demo")
@options.device
@options.as_json
def demo(folder: str, device: str | None, as_json: bool) -> None:
    """Draw a synthetic study in DIR (default: demo), and run both stages on it."""
    print_report(heads.demo(folder, device=device), as_json)
