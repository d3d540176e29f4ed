"""A trial run: the same models, shrunk until a CPU gets through them in minutes."""

import math
import re
from typing import Any

from featbank.backbones import find_architecture

PREFIX = "quick."  # of the names of its sets and runs. No default name holds a full stop.
STAMP = "quick trial"
WARNING = (
    "Quick trial: random weights, tiny frames and a few training steps. It shows that the "
    "comparison runs. Its numbers mean nothing."
)
SIDE, FRAMES, FPS, STEPS, BATCH = 32, 4, "2", 2, 4


def shrink_head(settings: dict[str, Any]) -> dict[str, Any]:
    few = {key: min(settings[key], 2) for key in ("seeds", "average") if key in settings}
    return settings | few | {"steps": STEPS, "batch": BATCH}


def shrink_backbone(settings: dict[str, Any], fps: str) -> dict[str, Any]:
    kind = find_architecture(settings["backbone"])
    side = kind.size if kind.only_size else _multiple(max(SIDE, kind.min_size), kind.size_step)
    frames = _multiple(min(FRAMES, kind.frames), kind.frames_step)
    small = settings | {
        "weights": "random",
        "size": f"{side}x{side}",
        "frames": frames,
        "stride": 1,
    }
    return small | {"fps": fps, "views": 1, "tune_steps": STEPS, "tune_batch": BATCH}


def fewer_folds(split: str) -> str:
    """Two folds in place of many, with subjects kept apart if they were."""
    if split == "louo" or re.fullmatch(r"\d+fold-subject", split):
        return "2fold-subject"
    return "2fold" if re.fullmatch(r"\d+fold", split) else split


def _multiple(least: int, step: int) -> int:
    return math.ceil(least / step) * step
