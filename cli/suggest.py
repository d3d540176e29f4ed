"""heads suggest."""

from typing import Any

import click

import heads
from cli import options
from cli.printing import print_json, print_table


@click.command()
@click.argument("run")
@click.option("--top", type=int, metavar="N", help="Draft only the first N.  [default: all]")
@click.option("--to", help="csv, elan or anvil.  [default: the study's label_format, or csv]")
@click.option("--out", metavar="DIR", help="The drafts' folder.  [default: the study's drafts/]")
@options.model
@options.device
@options.study
@options.as_json
def suggest(run: str, as_json: bool, **settings: Any) -> None:
    """Rank the unlabelled videos by the model's uncertainty, and draft labels to correct.

    RUN is a run or a model file.
    """
    ranked = heads.suggest(run, **settings)
    if as_json:
        print_json([found.summary() for found in ranked])
    elif not ranked:
        click.echo("The study has no unlabelled video for this model's task.")
    else:
        rows = (
            [
                found.video,
                f"{found.draft or '–'}{' (corrected, so kept)' * found.corrected}",
                f"{found.duration_s:.0f}",
                f"{found.uncertainty:.1f}",
            ]
            for found in ranked
        )
        print_table(["Video", "Draft", "Seconds", "Uncertainty, %"], rows, text_columns=2)
        click.echo("\nDrafts are model-labelled. Correct each, then move it to the study's labels.")
