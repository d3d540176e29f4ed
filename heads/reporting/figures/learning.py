"""Figures of what was learned: training curves, and a map of the features."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from featbank.bank import FeatureSet
from heads.reporting.colours import SERIES
from heads.reporting.figures.canvas import FAINT, panels, series, wrapped
from heads.reporting.measures import Ints, Truth
from heads.reporting.statistics import Floats

Curve = Sequence[Mapping[str, float]]
MAP_VIDEOS, MAP_POINTS, MOST_IN_KEY = 40, 800, 16


def curves(found: Mapping[str, Sequence[Curve]], canvas: Canvas) -> None:
    """A panel for each name, with a line for each fold."""
    kinds = {"loss": ("Training", SERIES[0]), "validation_loss": ("Validation", SERIES[1])}
    handles = {}
    for axes, (name, folds) in zip(panels(canvas, len(found), 1.8), found.items(), strict=True):
        for curve in filter(None, folds):
            for key, (label, colour) in kinds.items():
                if key in curve[0]:
                    steps, losses = ([point[k] for point in curve] for k in ("step", key))
                    (handles[label],) = axes.plot(steps, losses, color=colour, lw=0.8, alpha=0.7)
        axes.set(title=wrapped(name, 34), xlabel="Step", ylabel="Loss")
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(4))
    if len(handles) > 1:
        canvas.legend(handles.values(), handles, loc="outside lower center", ncols=2)


def feature_map(
    stored: FeatureSet, truth: Truth, colours: Mapping[str, str], canvas: Canvas
) -> None:
    random, rows, gestures, units = np.random.default_rng(0), [], [], []
    chosen = random.permutation(len(truth.names))[:MAP_VIDEOS]
    for index in chosen:
        name, video = truth.names[index], truth.videos[index]
        samples = random.permutation(video.scored)[: MAP_POINTS // len(chosen)]
        held = np.array(stored.videos[name].timeline.held_at(video.timeline))
        rows.append(stored.rows(name)[held[samples]])
        gestures += list(video.labels[samples])
        units += [truth.units[index]] * len(samples)
    points = _flattened(np.concatenate(rows).astype(float))
    left, right = panels(canvas, 2, 3.5, across=2)
    looks = [{"color": colours[gesture], "marker": "o"} for gesture in truth.gestures]
    _scatter(left, points, np.array(gestures), truth.gestures, looks)
    names = list(map(str, truth.unit_names))
    _scatter(right, points, np.array(units), names, list(map(series, range(len(names)))))
    for axes, title in ((left, "By gesture"), (right, f"By {truth.unit}")):
        axes.set(title=title, xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=FAINT)


def _flattened(rows: Floats) -> Floats:
    """t-SNE of the standardised rows. It needs a few that differ."""
    from sklearn.manifold import TSNE  # type: ignore[import-untyped]

    scaled = (rows - rows.mean(0)) / np.maximum(rows.std(0), 1e-12)
    if min(scaled.shape) < 2 or not scaled.any():
        return np.zeros((len(rows), 2))
    method = TSNE(perplexity=min(30, len(rows) / 4), max_iter=400, angle=0.8, random_state=0)
    return np.asarray(method.fit_transform(scaled))


def _scatter(
    axes: Axes, points: Floats, kinds: Ints, names: Sequence[str], looks: list[dict[str, Any]]
) -> None:
    handles: list[Line2D] = []
    for kind in (present := np.unique(kinds)):
        handles += axes.plot(*points[kinds == kind].T, ls="", ms=3.2, mew=0, **looks[kind])
    if len(present) <= MOST_IN_KEY:
        labels = [wrapped(names[kind], 24) for kind in present]
        lines = math.ceil(len(labels) / max(2, 56 // (6 + min(24, max(map(len, labels))))))
        layout = {"ncols": math.ceil(len(labels) / lines), "handletextpad": 0, "columnspacing": 0.6}
        axes.legend(
            handles, labels, loc="upper center", bbox_to_anchor=(0.5, 0), markerscale=1.6, **layout
        )
