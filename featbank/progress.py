"""Progress bars, on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import NamedTuple

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    ProgressColumn,
    Task,
    TaskID,
    TextColumn,
    TimeRemainingColumn,
)
from rich.text import Text

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_shown: list[Progress] = []  # the one display, while it has a bar
_lock = Lock()


class Bar(NamedTuple):
    title: str = ""
    total: float | None = None  # None while there is nothing to count
    unit: str = ""
    completed: float = 0


class _Rate(ProgressColumn):
    def render(self, task: Task) -> Text:
        if task.total is None:
            return Text()
        rate = task.completed / task.elapsed if task.elapsed else 0
        return Text(f"{task.completed:,.0f}/{task.total:,.0f} {task.fields['unit']}, {rate:,.1f}/s")


@contextmanager
def progress(title: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """Show a bar, and give the function that advances it. Any thread may call that."""
    with _row(Bar(title, total, unit)) as (display, task):
        yield lambda amount: display.advance(task, amount)


@contextmanager
def changing_bar() -> Iterator[Callable[[Bar], None]]:
    """A line that shows whichever bar it was last given, such as another process's."""
    with _row(Bar()) as (display, task):
        last = Bar()

        def show(bar: Bar) -> None:
            nonlocal last
            if bar.total and (bar.title != last.title or bar.completed < last.completed):
                display.reset(task, total=bar.total, unit=bar.unit)
            display.update(task, description=bar.title, completed=bar.completed or None)
            last = bar

        yield show


def latest_bar() -> Bar | None:
    """The newest of those that are shown."""
    with _lock:
        if not _shown:
            return None
        task = _shown[0].tasks[-1]
        return Bar(task.description, task.total, task.fields["unit"], task.completed)


@contextmanager
def _row(bar: Bar) -> Iterator[tuple[Progress, TaskID]]:
    """The bars of all threads share a display. The last to end stays on the screen."""
    with _lock:
        if not _shown:
            _shown.append(_display())
        display = _shown[0]
        task = display.add_task(bar.title, total=bar.total, unit=bar.unit)
    try:
        with _lock:
            display.start()
        yield display, task
    finally:
        with _lock:
            if len(display.tasks) > 1:
                display.remove_task(task)
            else:
                display.update(task, visible=bool(bar.title))
                _shown.pop().stop()


def _display() -> Progress:
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        _Rate(),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    return Progress(*columns, console=stderr, refresh_per_second=2, redirect_stdout=False)
