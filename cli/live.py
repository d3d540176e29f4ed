"""heads live."""

import json
import signal
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from threading import Event
from typing import TYPE_CHECKING, Any

import click

import heads
from cli import options

if TYPE_CHECKING:
    from heads.use.live.following import Update


@click.command()
@click.argument("run")
@click.argument("source")
@click.option("--out", metavar="DIR", help="Where the record goes.  [default: live/ in the study]")
@click.option("--no-wait", is_flag=True, help="Read a file as fast as it goes, and drop nothing.")
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="KEY=VALUE",
    help="An FFmpeg option for the source, such as video_size=640x480. Repeatable.",
)
@options.model
@options.device
@options.study
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each sample.")
def live(
    run: str,
    source: str,
    out: str | None,
    no_wait: bool,
    inputs: tuple[str, ...],
    as_json: bool,
    **settings: Any,
) -> None:
    """Recognise gestures as they happen, until the source ends or you press Ctrl-C.

    RUN is a run or a model file. SOURCE is a camera (0, /dev/video2), a stream's URL, or a file.
    """
    if not all("=" in pair for pair in inputs):
        raise click.UsageError("--input takes KEY=VALUE, such as video_size=640x480.")
    from heads.use.live.display import display
    from heads.use.live.following import follow

    model, asked = heads.open_recogniser(run, **settings), dict(p.split("=", 1) for p in inputs)
    shown = nullcontext(_print) if as_json else display(model.gestures, model.descriptions)
    with shown as tell, _stopping() as stop:
        session = follow(model, source, tell, out=out, wait=not no_wait, options=asked, stop=stop)
    click.echo(
        f"{session.ending} Dropped {session.dropped:,} of {session.samples:,} samples.", err=True
    )
    if session.files:
        click.echo(f"The record is {' and '.join(map(str, session.files))}", err=True)


def _print(update: "Update") -> None:
    extras = {"delay_s": round(update.delay_s, 4), "dropped": update.dropped}
    click.echo(json.dumps(vars(update.prediction) | extras))


@contextmanager
def _stopping() -> Iterator[Event]:
    """Ctrl-C or a polite kill ends the session between two samples. A second one does at once."""
    stop = Event()

    def ask(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    before = {number: signal.signal(number, ask) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
