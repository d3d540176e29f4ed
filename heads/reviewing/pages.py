"""Findings as HTML. A page needs nothing but the video beside it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from PIL import ImageColor

from featbank import __version__
from heads.reporting.colours import gesture_colours
from heads.reporting.formats.html import templates
from heads.reporting.parts import counted
from heads.reviewing.findings import Findings
from heads.use.context import Context

BACKGROUND, UNKNOWN = "#D9DDE2", "#9AA5B1"  # the second, for labels that the model does not know
TICKS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
MAX_TICKS = 8


@dataclass(frozen=True, kw_only=True)
class Pages:
    model: str
    context: Context
    brief_s: float
    unsure_below: float

    def video(self, findings: Findings, *, media: str, table: str, home: str | None) -> str:
        """`media`, `table` and `home` are the addresses of the video, the CSV and the overview."""
        duration_s = findings.duration_s
        step_s = next((s for s in TICKS_S if duration_s / s <= MAX_TICKS), TICKS_S[-1])
        return self._render(
            "video.html",
            it=findings,
            media=media,
            table=table,
            home=home,
            ticks=range(0, int(duration_s * Fraction(97, 100)) + 1, step_s),
            data={
                "duration": float(duration_s),
                "fps": float(findings.timeline.fps),
                "confidence": [round(100 * float(p)) for p in findings.stretches.confidence],
            },
        )

    def overview(self, videos: Sequence[Findings], pages: Mapping[str, str], table: str) -> str:
        """`pages` has each video's address."""
        return self._render("overview.html", videos=videos, pages=pages, table=table)

    def _render(self, template: str, **values: Any) -> str:
        colours = defaultdict(lambda: UNKNOWN, gesture_colours(self.context.gestures))
        if self.context.background is not None:
            colours[self.context.background] = BACKGROUND
        pages = templates(Path(__file__).with_name("page"))
        pages.filters.update(clock=clock, counted=counted, of=_share)
        pages.globals.update(vars(self), version=__version__, paint=lambda g: _paint(colours[g]))
        return pages.get_template(template).render(values)


def clock(time_s: float | Fraction) -> str:
    """1:05, or 1:01:05."""
    minutes, seconds = divmod(int(time_s), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def _share(part: float, whole: float) -> str:
    return f"{100 * float(part) / float(whole) if whole else 0:.3f}%"


def _paint(colour: str) -> str:
    """CSS for a gesture's colour, with lettering that shows on it."""
    is_light = ImageColor.getcolor(colour, "L") > 135  # type: ignore[operator]
    return f"background:{colour};color:{'#111' if is_light else '#fff'}"
