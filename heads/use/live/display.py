"""The terminal while a source is followed: the gesture, a running ribbon and the delay."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.text import Text

from heads.reporting.colours import gesture_colours
from heads.use.live.following import Update

RIBBON_SAMPLES = 400  # wider than any terminal
BLOCK = "█"


class Board:
    """The latest update, and one cell of the ribbon for each before it."""

    def __init__(self, gestures: tuple[str, ...], descriptions: Mapping[str, str]) -> None:
        self._colours, self._descriptions = gesture_colours(gestures), descriptions
        self._ribbon: deque[str] = deque(maxlen=RIBBON_SAMPLES)
        self._update: Update | None = None

    def add(self, update: Update) -> None:
        self._update = update
        self._ribbon.append(update.prediction.gesture)

    def headline(self, update: Update) -> str:
        found = update.prediction
        minutes, seconds = divmod(round(found.time_s, 1), 60)
        name = _plain(f"{found.gesture} {self._descriptions.get(found.gesture, '')}".strip())
        return f"{minutes:.0f}:{seconds:04.1f}  {found.probabilities[found.gesture]:4.0%}  {name}"

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if (update := self._update) is None:
            return
        yield Text(self.headline(update), "bold", no_wrap=True, overflow="ellipsis")
        cells = list(self._ribbon)[-options.max_width :]
        yield Text.assemble(*((BLOCK, self._colours[gesture]) for gesture in cells))
        key = (((f"{BLOCK} ", colour), f"{_plain(g)}  ") for g, colour in self._colours.items())
        yield Text.assemble(*(part for entry in key for part in entry))
        ahead = f" after a look-ahead of {update.lookahead_s:g} s" * bool(update.lookahead_s)
        dropped = f"dropped {update.dropped:,} of {update.samples:,} samples"
        yield Text(f"delay {1000 * update.delay_s:.0f} ms{ahead}, {dropped}", "dim")


@contextmanager
def display(
    gestures: tuple[str, ...], descriptions: Mapping[str, str]
) -> Iterator[Callable[[Update], None]]:
    """Give the function that shows an update. Into a pipe, it prints each change of gesture."""
    console, board = Console(soft_wrap=False), Board(gestures, descriptions)
    live, last = Live(board, console=console, refresh_per_second=10), None

    def show(update: Update) -> None:
        nonlocal last
        board.add(update)
        if console.is_terminal:
            live.start()  # only now, below any notices
        elif update.prediction.gesture != last:
            console.print(Text(board.headline(update)), soft_wrap=True)
        last = update.prediction.gesture

    try:
        yield show
    finally:
        live.stop()


def _plain(text: str) -> str:
    """A name must not steer the terminal."""
    return "".join(c if c.isprintable() else "?" for c in text)
