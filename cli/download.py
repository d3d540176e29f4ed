"""featbank download."""

import click

import featbank
from cli import options
from cli.printing import print_json


@click.command()
@click.option("--backbone", "backbones", multiple=True, help=f"Repeatable. {options.BACKBONES}")
@click.option("--weights", help="A named set.  [default: the backbone's first]")
@options.as_json
def download(backbones: tuple[str, ...], weights: str | None, as_json: bool) -> None:
    """Fetch pretrained weights now, for machines that are offline."""
    paths = {k: str(v) for k, v in featbank.download(*backbones, weights=weights).items()}
    if as_json:
        print_json(paths)
    else:
        click.echo("".join(f"{path}\n" for path in paths.values()), nl=False)
