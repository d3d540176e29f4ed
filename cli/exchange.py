"""featbank export and import."""

from typing import Any

import click

import featbank
from cli import options
from cli.bank import print_sets
from cli.printing import print_json


@click.command()
@click.argument("out")
@click.option("--features", metavar="SET", help="The feature set.  [default: the only one]")
@click.option("--format", help="hdf5 or mstcn.  [default: hdf5 if OUT ends in .h5]")
@click.option("--fold", type=int, help="Of a tuned set: whose features, counted from 0.")
@options.task
@click.option("--split", help=options.SPLITS)
@click.option("--split-seed", type=int, help="Fixes the folds.  [default: 0]")
@click.option("--transductive", is_flag=True, help="Allow self-supervision on test videos.")
@options.study
@options.as_json
def export(as_json: bool, **settings: Any) -> None:
    """Write a set, with labels and splits, as an HDF5 file or an MS-TCN folder."""
    paths = list(map(str, featbank.export_features(**settings)))
    if as_json:
        print_json({"exported": paths})
    else:
        click.echo("\n".join(f"Wrote {path}" for path in paths))


@click.command("import")
@click.argument("source")
@click.option("--name", metavar="SET", help="The feature set.  [default: SOURCE's name]")
@click.option("--fps", help="Rows a second. Our own exports know it.")
@click.option("--lookahead", metavar="SECONDS", help="How far past its time a row sees, or all.")
@click.option("--lookback", metavar="SECONDS", help="How far back it sees.  [default: unknown]")
@click.option(
    "--time-axis", type=int, help="0 for (rows, width), or 1.  [default: from the shapes]"
)
@click.option("--keep-labels", is_flag=True, help="Keep labels that the ground truth contradicts.")
@click.option("--partly-labelled", is_flag=True, help="Allow labels that end long before the rows.")
@options.study
@options.as_json
def import_(as_json: bool, **settings: Any) -> None:
    """Add features from an HDF5 file, an MS-TCN folder or a folder of .npy files."""
    print_sets(featbank.import_features(**settings), as_json)
