"""featbank extract."""

from typing import Any

import click

import featbank
from cli import options
from cli.bank import print_sets


@click.command()
@options.backbone
@options.feature_set
@options.devices
@click.option("--shard", metavar="I/N", help="Do only the Ith of N equal parts of the videos.")
@options.study
@options.as_json
def extract(as_json: bool, **settings: Any) -> None:
    """Embed every video that the set lacks or holds stale."""
    print_sets(featbank.extract(**settings), as_json)
