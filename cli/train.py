"""heads train."""

from typing import Any

import click

import heads
from cli import options
from cli.printing import print_json, print_runs
from heads.models import HEADS


@click.command()
@click.option(
    "--head",
    default="transformer",
    show_default=True,
    help=f"{', '.join(HEADS)}, or module:Class. Several, with commas, are averaged.",
)
@click.option(
    "--features",
    metavar="SET",
    help="A feature set, or several with commas.  [default: the only one]",
)
@click.option("--name", metavar="RUN", help="The run's name.  [default: from the settings]")
@options.folds
@click.option("--exclude", multiple=True, metavar="VIDEO", help="Leave a video out. Repeatable.")
@click.option("--lookahead", default="0", metavar="SECONDS", help="How far ahead to look, or all.")
@click.option("--average", default=1, metavar="N", help="Train N of each head, as one model.")
@click.option(
    "--decoder/--no-decoder",
    default=None,
    help="Decode with the learned order of gestures.  [default: with our recipe]",
)
@options.schedule
@click.option("--seeds", default=1, metavar="N", help="Train with N seeds, and average the scores.")
@click.option("--end-to-end", is_flag=True, help="Train a backbone with the head, as set below.")
@options.backbone
@click.option("--protocol", default="window", help="window (online), or instance (whole gestures).")
@click.option("--window-step", type=int, help="Samples between training windows.")
@options.devices
@options.study
@options.as_json
def train(as_json: bool, **settings: Any) -> None:
    """Train a head on each fold, and score it on the held-out videos."""
    from heads.reporting.tables.overview import run_tables

    done = heads.train(**settings)
    if as_json:
        print_json([run.summary() for run in done] if isinstance(done, list) else done.summary())
    else:
        print_runs(run_tables(done if isinstance(done, list) else [done]))
