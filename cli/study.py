"""featbank init, check and labels."""

from dataclasses import asdict

import click

import featbank
from cli import options
from cli.printing import print_json, print_table


@click.command()
@click.option("--pattern", help="Read trials from video names, as in '{task}/{subject}_{trial}'.")
@click.option("--jigsaws", multiple=True, metavar="PATH", help="A JIGSAWS task folder. Repeatable.")
@options.study
@options.as_json
def init(pattern: str | None, jigsaws: tuple[str, ...], study: str, as_json: bool) -> None:
    """Write a first study.toml and trials.csv."""
    written = featbank.init_study(study, pattern=pattern, jigsaws_folders=jigsaws)
    if as_json:
        print_json({"written": list(map(str, written))})
    else:
        click.echo("\n".join(f"Wrote {path}" for path in written) or "Nothing new to write.")


@click.command()
@options.study
@options.as_json
def check(study: str, as_json: bool) -> None:
    """List every problem in the videos and labels, and the gestures."""
    found = featbank.check(study)
    if as_json:
        print_json(asdict(found))
    else:
        minutes = found.duration_s / 60
        click.echo(f"{found.videos} videos, {found.labelled} labelled, {minutes:.1f} minutes")
        for task in dict.fromkeys(stats.task for stats in found.gestures):
            rows = (
                [s.gesture, s.description, s.instances, s.videos]
                + [f"{length_s:.1f}" for length_s in (s.mean_s, s.min_s, s.max_s)]
                for s in found.gestures
                if s.task == task
            )
            click.secho(f"\n{task}".rstrip(" "), bold=True)
            header = ["Gesture", "", "Instances", "Videos", "Mean s", "Min s", "Max s"]
            print_table(header, rows, text_columns=2)
        click.echo("\n".join(["", *found.notes, *([] if found.problems else ["No problems."])]))
    if found.problems:
        count = len(found.problems)
        raise click.ClickException(
            "\n".join([f"{count} problem{'s' * (count > 1)}:", *found.problems])
        )


@click.command()
@click.argument("file")
@click.option("--fps", help="The frame rate, for a file that counts frames.")
@options.as_json
def labels(file: str, fps: str | None, as_json: bool) -> None:
    """Print a label file as CSV: start_s,end_s,label."""
    from featbank.labels import format_labels

    segments = featbank.read_labels(file, fps)
    if as_json:
        print_json(
            [
                {"start_s": float(s.start_s), "end_s": float(s.end_s), "label": s.label}
                for s in segments
            ]
        )
    else:
        click.echo(format_labels(segments), nl=False)
