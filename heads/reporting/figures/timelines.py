"""Figures of predictions over time: ribbons, delay and calibration."""

from collections.abc import Mapping

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure as Canvas
from matplotlib.patches import Patch

from heads.reporting.colours import UNLABELLED
from heads.reporting.figures.canvas import WIDTH, legend, panels, series, wrapped
from heads.reporting.group import MOST_IN_FIGURES, Group

MOST_RIBBONS = 4
LONGEST_DELAY_S = 5
FEWEST_IN_BIN = 10


def ribbons(group: Group, colours: Mapping[str, str], canvas: Canvas) -> None:
    truth, rows = group.truth, group.online[:MOST_RIBBONS]
    accuracies = [group.measures[row].accuracies("frame") for row in rows]
    order = [int(n) for n in np.argsort(-accuracies[0]) if not np.isnan(accuracies[0][n])]
    picks = {order[len(order) // 2]: "Median", order[-1]: "Worst", order[0]: "Best"}
    names = [*truth.gestures, "unlabelled"]
    palette = np.array([to_rgb(c) for c in (*map(colours.__getitem__, truth.gestures), UNLABELLED)])
    all_axes = panels(canvas, len(picks), 0.5 + 0.24 * (len(rows) + 1), across=1)
    for axes, index in zip(all_axes, sorted(picks, key=order.index), strict=True):
        true = truth.videos[index].labels
        guesses = [np.where(true < 0, true, group.measures[row].guesses[index]) for row in rows]
        for place, labels in enumerate([true, *guesses]):
            starts = np.flatnonzero(np.diff(labels, prepend=-2))
            spans = np.stack([starts, np.diff(starts, append=len(labels))], 1) / float(truth.fps)
            look = {"facecolors": palette[labels[starts]], "antialiased": False, "lw": 0}
            axes.broken_barh(spans.tolist(), (place - 0.42, 0.84), **look)
        for place, found in enumerate(accuracies, 1):
            where = axes.get_yaxis_transform()
            axes.text(1.01, place, f"{found[index]:.0f}%", transform=where, va="center")
        captions = ["Truth", *(wrapped(row.caption, 40) for row in rows)]
        axes.set_yticks(range(len(captions)), captions, size=6.5)
        axes.set(xlim=(0, len(true) / float(truth.fps)), ylim=(len(rows) + 0.6, -0.5))
        axes.set_title(wrapped(f"{picks[index]}: {truth.names[index]}", 80))
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
    all_axes[-1].set_xlabel("Time (s)")
    across = max(1, min(len(names), 115 // (7 + max(map(len, truth.gestures)))))
    canvas.set_size_inches(WIDTH, canvas.get_figheight() + 0.18 * -(-len(names) // across))
    patches = [Patch(color=colour) for colour in palette]
    look = {"ncols": across, "handlelength": 1, "handletextpad": 0.4, "columnspacing": 1.2}
    canvas.legend(patches, names, loc="outside lower center", **look)


def delay(group: Group, canvas: Canvas) -> None:
    (axes,), rows, handles = panels(canvas, 1, 2.6, across=1), group.online[:MOST_IN_FIGURES], []
    times_s = np.linspace(0, LONGEST_DELAY_S, 101)
    for number, row in enumerate(rows):
        delays_s = np.sort(group.measures[row].delays_s)
        caught = 100 * delays_s.searchsorted(times_s + 1e-9) / (len(delays_s) or np.nan)
        handles += axes.step(times_s, caught, where="post", markevery=20, **series(number))
    axes.set(xlabel="Time since the gesture began (s)", ylabel="Gestures recognised (%)")
    axes.set(ylim=(0, 102))
    axes.grid(axis="y")
    legend(canvas, handles, [row.caption for row in rows])


def calibration(group: Group, canvas: Canvas) -> None:
    (axes,), rows, handles = panels(canvas, 1, 2.6, across=1), group.online[:MOST_IN_FIGURES], []
    axes.plot([0, 100], [0, 100], ":", color="#9AA5B1")
    for number, row in enumerate(rows):
        bins = group.measures[row].calibration
        samples, confidence, right = bins[:, bins[0] >= FEWEST_IN_BIN]
        handles += axes.plot(100 * confidence / samples, 100 * right / samples, **series(number))
    axes.set(xlabel="Confidence (%)", ylabel="Frames that are right (%)")
    axes.grid()
    legend(canvas, handles, [row.caption for row in rows])
