"""featbank init, check and labels."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

import featbank
from cli import options
from cli.printing import print_json, print_table

if TYPE_CHECKING:
    from featbank.timeline import Segment

FORMATS = (
    "anvil, elan, cvat, label-studio, via, boris, cholec80, sar-rarp50, jigsaws, csv, "
    "frames-from-0, frames-from-1 or ms-tcn"
)


def label_choices(command: options.Command) -> options.Command:
    for flag, summary in (
        ("--attribute", "The attribute or column that holds the gestures."),
        ("--tier", "The tier, track, subject or sheet that holds the gestures."),
        ("--format", f"{FORMATS}.  [default: recognised from the file]"),
    ):
        command = click.option(flag, metavar="NAME", help=summary)(command)
    return command


@click.command()
@click.option("--pattern", help="Read trials from video names, as in '{task}/{subject}_{trial}'.")
@click.option("--jigsaws", multiple=True, metavar="PATH", help="A JIGSAWS task folder. Repeatable.")
@options.study
@options.as_json
def init(pattern: str | None, jigsaws: tuple[str, ...], study: str, as_json: bool) -> None:
    """Write a first study.toml and trials.csv."""
    _print_written(featbank.init_study(study, pattern=pattern, jigsaws_folders=jigsaws), as_json)


@click.command()
@click.option(
    "--split", help="The folds in which to look for missing gestures.  [default: train's]"
)
@click.option("--show", multiple=True, metavar="VIDEO", help="Put it on the sheet. Repeatable.")
@click.option("--sheet/--no-sheet", default=True, help="Draw contact sheets.  [default: yes]")
@options.study
@options.as_json
def check(split: str | None, show: tuple[str, ...], sheet: bool, study: str, as_json: bool) -> None:
    """List every problem in the videos and labels, and draw frames of each gesture."""
    found = featbank.check(study, split=split, sheet=sheet, show=show)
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
        lines = ["", *found.notes, *(f"Warning: {warning}" for warning in found.warnings)]
        lines += [f"Contact sheet: {path}" for path in found.sheets]
        if not found.problems:
            lines.append("Nothing stops training." if found.warnings else "No problems.")
        click.echo("\n".join(lines))
    if found.problems:
        count = len(found.problems)
        raise click.ClickException(
            "\n".join([f"{count} problem{'s' * (count > 1)}:", *found.problems])
        )


@click.command()
@click.argument("file")
@click.option("--fps", help="The frame rate, for reading or writing a file that counts frames.")
@label_choices
@click.option("--video", metavar="NAME", help="One video of a file that labels many.")
@click.option("--to", metavar="FORMAT", help="csv, elan, anvil or ms-tcn; or a file to write.")
@click.option("--out", metavar="PATH", help="A file, or a folder for a file per video.")
@click.option("--media", metavar="VIDEO", help="The video file that ELAN or Anvil should open.")
@options.as_json
def labels(
    file: str,
    to: str | None,
    out: str | None,
    media: str | None,
    as_json: bool,
    **settings: str | None,
) -> None:
    """Print a label file as CSV: start_s,end_s,label. Or convert it."""
    from featbank.labels import read_videos
    from featbank.labels.converting import convert, format_videos
    from featbank.labels.writing import save

    videos = read_videos(file, **settings)
    if to and Path(to).suffix and not out:
        to, out = None, to
    if not out and to in (None, "csv"):
        if as_json:
            print_json(_records(videos))
        else:
            click.echo(format_videos(videos), nl=False)
        return
    names = {key: settings[key] for key in ("fps", "tier", "attribute")}
    files = convert(videos, to, Path(out) if out else None, media=media, **names)
    if out:
        _print_written(save(files), as_json)
    elif as_json:
        print_json({str(path): text for path, text in files.items()})
    else:
        first, *others = files
        click.echo(files[first].encode(), nl=False)  # UTF-8, as the XML declares
        for other in others:
            click.echo(f"Anvil also needs {other}. Give --out to write both.", err=True)


def _records(videos: dict[str, list["Segment"]]) -> list[dict[str, object]]:
    return [
        ({"video": video} if len(videos) > 1 else {})
        | {"start_s": float(s.start_s), "end_s": float(s.end_s), "label": s.label}
        for video, segments in videos.items()
        for s in segments
    ]


def _print_written(paths: list[Path], as_json: bool) -> None:
    if as_json:
        print_json({"written": list(map(str, paths))})
    else:
        click.echo("\n".join(f"Wrote {path}" for path in paths) or "Nothing new to write.")
