"""Colours that stay apart under colour blindness: Paul Tol's for gestures, Okabe and Ito's else."""

from collections.abc import Sequence

MUTED = [
    *("#332288", "#88CCEE", "#117733", "#DDCC77", "#CC6677"),
    *("#44AA99", "#882255", "#999933", "#AA4499", "#555555"),
]
RAINBOW = [
    *("#D1BBD7", "#AE76A3", "#882E72", "#1965B0", "#5289C7"),
    *("#7BAFDE", "#4EB265", "#90C987", "#CAE0AB", "#F7F056"),
    *("#F6C141", "#F1932D", "#E8601C", "#DC050C", "#72190E"),
]
SERIES = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#999999"]
UNLABELLED = "#F1F1F1"


def gesture_colours(gestures: Sequence[str]) -> dict[str, str]:
    """Beyond 15 gestures no palette keeps all apart, and they take steps along one scale."""
    if len(gestures) <= len(RAINBOW):
        return dict(zip(gestures, MUTED if len(gestures) <= len(MUTED) else RAINBOW, strict=False))
    from matplotlib import colormaps
    from matplotlib.colors import to_hex

    scale = colormaps["viridis"].resampled(len(gestures))
    return {gesture: to_hex(scale(number)) for number, gesture in enumerate(gestures)}
