"""Options that several commands take."""

import click

study = click.option(
    "--study", default=".", metavar="DIR", help="The study folder.  [default: the current one]"
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
device = click.option("--device", help="cpu, cuda, cuda:N or mps.  [default: the best one here]")
task = click.option("--task", help="Only this task.  [default: each]")
