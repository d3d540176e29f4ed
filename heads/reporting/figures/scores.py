"""Figures of scores: the ranking, label budgets and confusions."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure as Canvas

from heads.reporting.colours import SERIES
from heads.reporting.figures.canvas import INK, WIDTH, legend, panels, series, wrapped
from heads.reporting.group import Group
from heads.reporting.parts import Number
from heads.reporting.rows import Row

MOST_TO_NUMBER = 12  # gestures in a confusion matrix whose cells have room for figures


def ranking(group: Group, canvas: Canvas) -> None:
    rows, axes = group.ranked, canvas.add_subplot()
    names = [wrapped(row.caption, 52) for row in rows]
    lines = max(name.count("\n") for name in names)
    canvas.set_size_inches(WIDTH, 0.6 + (0.24 + 0.08 * lines) * len(rows))
    for place, row in enumerate(rows):
        sample, (value, low, high) = group.sample(row, group.metric), _estimate(group, row)
        if group.has_unit_scores:
            scores = sample.totals / sample.weights
            axes.plot(scores, np.full(len(scores), place), "|", color="#9AA5B1", ms=7, mew=0.7)
        axes.plot([low, high], [place, place], color=SERIES[0], lw=2, solid_capstyle="butt")
        axes.plot(value, place, "o", color=SERIES[0], ms=6, mec="white")
        axes.text(1.01, place, f"{value:.1f}", transform=axes.get_yaxis_transform(), va="center")
    axes.set_yticks(range(len(rows)), names)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=_axis_label(group))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def budgets(group: Group, ladders: Sequence[Sequence[Row]], canvas: Canvas) -> None:
    (axes,), handles = panels(canvas, 1, 2.6, across=1), []
    ticks = sorted({100 * row.settings.annot for ladder in ladders for row in ladder})
    nudge = 0.012 * (ticks[-1] - ticks[0])  # so that bars do not hide each other
    for number, ladder in enumerate(ladders):
        shares = np.array([100 * row.settings.annot for row in ladder])
        shares += nudge * (number - (len(ladders) - 1) / 2)
        values, lows, highs = np.transpose([_estimate(group, row) for row in ladder])
        look = series(group.rows.index(ladder[0]))
        handles += axes.plot(shares, values, **look)
        axes.vlines(shares, lows, highs, color=look["color"], lw=0.8)
    axes.set(xticks=ticks, xlabel="Labels used for training (%)")
    axes.set_ylabel(_axis_label(group).replace(", ", ",\n"))
    axes.grid(axis="y")
    legend(canvas, handles, [ladder[0].title for ladder in ladders])


def confusions(group: Group, colours: Mapping[str, str], canvas: Canvas) -> None:
    gestures, rows = group.truth.gestures, group.featured
    names = [name if len(name) <= 20 else f"{name[:19]}…" for name in gestures]
    across, places = 2 if len(rows) < 5 or len(names) > MOST_TO_NUMBER else 3, range(len(names))
    is_crowded = len(names) * (1 + max(map(len, names))) > 110 / across
    height = WIDTH / across * 0.92 + 0.2
    for axes, row in zip(panels(canvas, len(rows), height, across), rows, strict=True):
        counts = group.measures[row].counts[group.level].sum(0)
        shares = 100 * counts / np.maximum(counts.sum(1, keepdims=True), 1)
        axes.pcolormesh(places, places, shares, cmap="Blues", vmin=0, vmax=100)
        for true, guess in np.argwhere(shares >= 4.5) if len(names) <= MOST_TO_NUMBER else ():
            share = shares[true, guess]
            look = {"color": "white" if share > 55 else INK, "size": 6, "in_layout": False}
            axes.text(guess, true, f"{share:.0f}", look, ha="center", va="center_baseline")
        key = [colours[gesture] for gesture in gestures]
        axes.barh(places, 0.25, 1, left=-0.85, color=key)
        axes.set_yticks(places, names, size=6)
        axes.set_xticks(places, names, size=6, rotation=90 * is_crowded)
        axes.set(xlim=(-0.85, len(names) - 0.5), ylim=(len(names) - 0.5, -0.5), aspect="equal")
        axes.set_title(wrapped(row.caption, 96 // across))
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)


def _estimate(group: Group, row: Row) -> tuple[float, float, float]:
    cell = group.cell(row, group.metric)
    assert isinstance(cell, Number)
    return cell.value, *(cell.interval or (cell.value, cell.value))


def _axis_label(group: Group) -> str:
    return f"{group.metric.title} (%), {group.metric.averaging}"
