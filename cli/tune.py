"""featbank tune."""

from typing import Any

import click

import featbank
from cli import options
from cli.bank import print_sets


@click.command()
@options.backbone
@click.option(
    "--objective", default="supervised", show_default=True, help="supervised or next-frame."
)
@options.feature_set
@options.folds
@click.option("--videos", metavar="DIR", help="Self-supervise once, on this folder of videos.")
@options.schedule
@options.devices
@options.study
@options.as_json
def tune(as_json: bool, **settings: Any) -> None:
    """Train a backbone for each fold, then extract with each."""
    print_sets(featbank.tune(**options.given(settings)), as_json)
