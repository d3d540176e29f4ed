"""What a report is made of. All text is plain, but for the author's prose: formats escape it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

MISSING, MINUS = "–", "\N{MINUS SIGN}"


class Number(str):
    """A cell that reads as its rounded value, and keeps the rest for the formats that show more."""

    value: float
    interval: tuple[float, float] | None
    seed_sd: float | None
    span: str  # the interval and the spread over seeds, as text
    spread: str

    def __new__(
        cls,
        value: float,
        form: str = ".1f",
        suffix: str = "",
        *,
        interval: tuple[float, float] | None = None,
        seed_sd: float | None = None,
    ) -> Self:
        cell = super().__new__(cls, _written(value, form) + suffix)
        cell.value, cell.interval, cell.seed_sd = float(value), interval, seed_sd
        cell.span = " to ".join(_written(end, form) for end in interval or ())
        cell.spread = "" if seed_sd is None else f" ±{seed_sd:.1f}"
        return cell


@dataclass(frozen=True, kw_only=True)
class Table:
    name: str  # of its files
    title: str
    header: list[str]
    details: list[str] = field(default_factory=list)  # a second line for each heading, or none
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    text_columns: int = 1  # the others are figures
    stamp: str = ""  # what a reader must know of every number in it
    colours: Mapping[str, str] = field(default_factory=dict)  # of cells that name a gesture

    @property
    def caption(self) -> str:
        return f"{self.title} ({self.stamp})" if self.stamp else self.title

    @property
    def headings(self) -> list[str]:
        """Each on one line, with its details."""
        pairs = zip_longest(self.header, self.details)
        return [f"{heading} ({detail})" if detail else heading for heading, detail in pairs]


@dataclass(frozen=True, kw_only=True)
class Figure:
    name: str
    title: str
    note: str
    draw: Callable[["Canvas"], None]
    stamp: str = ""


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    detail: str = ""


@dataclass(frozen=True)
class Text:
    text: str
    kind: str = "plain"  # or warning, or methods


@dataclass(frozen=True)
class Findings:
    sentences: Sequence[str]


@dataclass(frozen=True)
class Prose:
    markdown: str


@dataclass(frozen=True)
class Viewer:
    """Any video's ribbons, on demand. Only the HTML page can show it."""

    data: Mapping[str, Any]


Part = Table | Figure | Heading | Text | Findings | Prose | Viewer


def _written(value: float, form: str) -> str:
    return format(value, form).replace("-", MINUS)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
