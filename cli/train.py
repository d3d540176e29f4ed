"""heads train."""

from typing import Any

import click

import heads
from cli import options
from cli.printing import print_json, print_runs
from heads.models import HEADS

SPLITS = "louo, loso, 5fold, 5fold-subject, holdout, none, or a CSV file."


@click.command()
@click.option(
    "--head", default="transformer", show_default=True, help=f"{', '.join(HEADS)}, or module:Class."
)
@click.option("--features", metavar="SET", help="The feature set.  [default: the only one]")
@click.option("--name", metavar="RUN", help="The run's name.  [default: from the settings]")
@options.task
@click.option("--split", help=f"{SPLITS}  [default: by subject where known]")
@click.option("--split-seed", default=0, show_default=True, help="Fixes folds and label budgets.")
@click.option("--annot", default=1.0, show_default=True, help="The share of labels to train with.")
@click.option("--seed", default=0, show_default=True, help="Changes only training.")
@click.option("--seeds", default=1, metavar="N", help="Train with N seeds, and average the scores.")
@click.option("--lookahead", default=0.0, metavar="SECONDS", help="How far ahead a head may look.")
@click.option("--steps", type=int, help="Training steps for each fold.  [default: the recipe's]")
@click.option("--exclude", multiple=True, metavar="VIDEO", help="Leave a video out. Repeatable.")
@options.device
@options.study
@options.as_json
def train(as_json: bool, **settings: Any) -> None:
    """Train a head on each fold, and score it on the held-out videos."""
    from heads.reporting.table import run_tables

    done = heads.train(**settings)
    if as_json:
        print_json([run.summary() for run in done] if isinstance(done, list) else done.summary())
    else:
        print_runs(run_tables(done if isinstance(done, list) else [done]))
