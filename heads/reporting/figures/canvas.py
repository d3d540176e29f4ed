"""What all figures share: their style, their panels, and being saved."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as Canvas

from heads.reporting.colours import SERIES
from heads.reporting.parts import Figure

WIDTH = 7.2  # inches: two columns of a journal
DPI = 200
INK, FAINT = "#1F2933", "#E4E7EB"
MARKERS = "osD^v"
STYLE = {
    "text.parse_math": False,  # so that a gesture named $x$ stays text
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "font.size": 7.5,
    "axes.titlesize": 7.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9AA5B1",
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    **dict.fromkeys(("xtick.color", "ytick.color"), "#9AA5B1"),
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
}


def save(figure: Figure, folder: Path) -> None:
    """As NAME.png and NAME.pdf."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Canvas(dpi=DPI, layout="constrained")
        FigureCanvasAgg(canvas)
        figure.draw(canvas)
        if figure.stamp:
            canvas.suptitle(figure.stamp.upper(), x=0.995, ha="right", color="#B3261E")
        if layout := canvas.get_layout_engine():  # once, and not again for each file
            layout.execute(canvas)
        canvas.set_layout_engine(None)
        canvas.savefig(folder / f"{figure.name}.png")
        canvas.savefig(folder / f"{figure.name}.pdf", metadata={"CreationDate": None})


def panels(canvas: Canvas, count: int, height: float, across: int = 3) -> list[Axes]:
    """`height` is that of a row of panels, in inches."""
    down = math.ceil(count / across)
    across = math.ceil(count / down) if across > 2 and count > across else across
    canvas.set_size_inches(WIDTH, down * height)
    return [canvas.add_subplot(down, across, number + 1) for number in range(count)]


def legend(canvas: Canvas, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """At the right. Labels are passed by name, or those that start with _ would be dropped."""
    canvas.legend(handles, [wrapped(label, 44) for label in labels], loc="outside right center")


def series(number: int) -> dict[str, Any]:
    """The look of the nth line."""
    return {"color": SERIES[number % len(SERIES)], "marker": MARKERS[number % len(MARKERS)]}


def wrapped(text: str, width: int) -> str:
    return fill(text, width, max_lines=4, placeholder="…")
