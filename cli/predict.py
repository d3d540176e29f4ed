"""heads predict and export."""

from typing import Any

import click

import heads
from cli import options
from cli.printing import print_json


@click.command()
@click.argument("run")
@click.argument("videos", metavar="VIDEO...", nargs=-1, required=True)
@click.option("--out", metavar="DIR", required=True, help="The folder to write to.")
@click.option("--to", default="csv", help="The segments' format: csv, elan, anvil or ms-tcn.")
@click.option("--overlay", is_flag=True, help="Also write each video with its gestures drawn in.")
@options.model
@options.device
@options.study
@options.as_json
def predict(run: str, videos: tuple[str, ...], out: str, as_json: bool, **settings: Any) -> None:
    """Write each video's gestures and their probabilities.

    RUN is a run or a model file. VIDEO is a path, or the name of a video of the study.
    """
    done = heads.predict(run, videos, out, **settings)
    if as_json:
        print_json([{"video": found.video, "files": list(map(str, found.files))} for found in done])
    else:
        click.echo("\n".join(str(path) for found in done for path in found.files))


@click.command()
@click.argument("run")
@click.argument("file")
@options.model
@options.study
@options.as_json
def export(run: str, file: str, as_json: bool, **settings: Any) -> None:
    """Pack a run with its backbones into one FILE, for a machine with no study and no network."""
    path = str(heads.open_recogniser(run, **settings).export(file))
    print_json({"file": path}) if as_json else click.echo(path)
