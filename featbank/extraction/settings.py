"""From a user's options to what decides a set's numbers."""

from pathlib import Path

from featbank.backbones import find_architecture
from featbank.backbones.weights import Weights, find_weights
from featbank.bank import SetSpec
from featbank.errors import FeatbankError
from featbank.geometry import Geometry, Size, parse_size
from featbank.timeline import Number, parse_fps

MIN_SIDE = 16
LIMITS = {"frames": (1, 256), "stride": (1, 256), "grid": (0, 16), "views": (1, 64)}


def resolve(
    backbone: str,
    *,
    weights: str | Path | None = None,
    fps: Number = 5,
    frames: int | None = None,
    stride: int = 1,
    size: Size | None = None,
    grid: int = 0,
    views: int = 1,
) -> tuple[SetSpec, Weights]:
    architecture = find_architecture(backbone)
    frames = architecture.frames if frames is None else frames
    height, width = parse_size(architecture.size if size is None else size)
    for (option, (low, high)), value in zip(
        LIMITS.items(), (frames, stride, grid, views), strict=True
    ):
        if not low <= value <= high:
            raise FeatbankError(f"--{option} must be from {low} to {high}, not {value}.")
    if architecture.frames == 1 and (frames, stride) != (1, 1):
        raise FeatbankError(f"{backbone} sees one frame at a time. Drop --frames and --stride.")
    if min(height, width) < MIN_SIDE:
        raise FeatbankError(f"--size must be at least {MIN_SIDE} on each side.")
    if height % (step := architecture.size_step) or width % step:
        raise FeatbankError(
            f"{backbone} needs a --size that is a multiple of {step}, "
            f"such as {round(height / step) * step}."
        )
    found = find_weights(architecture, weights)
    rate = None if fps == "native" else parse_fps(fps)
    spec = SetSpec(
        backbone=backbone,
        weights=found.identity,
        geometry=Geometry(fps=rate, frames=frames, stride=stride, height=height, width=width),
        mean=found.normalisation[0],
        std=found.normalisation[1],
        grid=grid,
        views=views,
    )
    return spec, found
