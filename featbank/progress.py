"""Progress bars, on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, Task, TextColumn, TimeRemainingColumn
from rich.text import Text

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class _Rate(ProgressColumn):
    def render(self, task: Task) -> Text:
        rate = task.completed / task.elapsed if task.elapsed else 0
        return Text(f"{task.completed:,.0f}/{task.total:,.0f} {task.fields['unit']}, {rate:,.1f}/s")


@contextmanager
def progress(title: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """Show a bar, and give the function that advances it. Any thread may call that."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        _Rate(),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    with Progress(*columns, console=stderr, refresh_per_second=2, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total, unit=unit)
        yield lambda amount: bar.advance(task, amount)
