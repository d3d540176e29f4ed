"""heads review."""

from typing import Any

import click

import heads
from cli import options
from cli.printing import print_json


@click.command()
@click.argument("run")
@click.argument("videos", metavar="VIDEO...", nargs=-1, required=True)
@click.option("--out", metavar="DIR", required=True, help="The folder to write to.")
@click.option(
    "--min-duration",
    type=float,
    metavar="SECONDS",
    help="Join shorter predicted gestures to a neighbour.  [default: from the labels, up to 1]",
)
@click.option("--min-confidence", type=float, help="Mark what is less sure.  [default: 0.6]")
@options.model
@options.device
@options.study
@options.as_json
def review(run: str, videos: tuple[str, ...], out: str, as_json: bool, **settings: Any) -> None:
    """Write a page for the surgeon, which opens from disk, and its figures as CSV.

    RUN is a run or a model file. VIDEO is a path, or the name of a video of the study.
    """
    done = heads.review(run, videos, out, **options.given(settings))
    print_json(done.summary()) if as_json else click.echo(f"{done.path}\n{done.table}")
