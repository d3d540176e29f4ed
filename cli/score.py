"""heads score."""

import click

import heads
from cli import options
from cli.printing import print_json, print_table
from cli.study import label_choices


@click.command()
@click.argument("truth")
@click.argument("pred")
@click.option("--fps", help="The rate of files that count frames, and of scoring.  [default: 5]")
@click.option("--background", metavar="GESTURE", help="Score unlabelled time as this gesture.")
@label_choices
@options.as_json
def score(truth: str, pred: str, as_json: bool, **settings: str | None) -> None:
    """Score a folder of predicted label files, from any tool, against the true ones."""
    scores = heads.score(truth, pred, **settings)
    if as_json:
        print_json(scores)
        return
    pooled = {metric: f"{value:.1f}" for metric, value in scores["frame_pooled"].items()}
    rows = ([m, f"{value:.1f}", pooled.get(m, "–")] for m, value in scores["frame"].items())
    print_table(["%", "Mean over videos", "Pooled"], rows)
