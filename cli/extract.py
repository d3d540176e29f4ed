"""featbank extract."""

from typing import Any

import click

import featbank
from cli import options
from cli.bank import print_sets
from featbank.backbones import BACKBONES


@click.command()
@click.option("--backbone", default="i3d", show_default=True, help=f"{', '.join(BACKBONES)}.")
@click.option("--weights", help="A named set, a file, or random.  [default: the pretrained set]")
@click.option("--name", metavar="SET", help="The feature set.  [default: the backbone's name]")
@click.option("--fps", help="Samples a second, or native.  [default: the study's, 5]")
@click.option("--frames", type=int, help="Frames in a volume.  [default: the backbone's]")
@click.option("--stride", default=1, show_default=True, help="Samples between a volume's frames.")
@click.option("--size", help="N or HxW pixels.  [default: the backbone's]")
@click.option("--grid", default=0, metavar="N", help="Also store an N×N grid of pooled cells.")
@click.option("--views", default=1, metavar="N", help="Also store N-1 augmented passes.")
@options.device
@options.study
@options.as_json
def extract(as_json: bool, **settings: Any) -> None:
    """Embed every video that the set lacks or holds stale."""
    print_sets(featbank.extract(**settings), as_json)
