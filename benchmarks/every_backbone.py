"""`featbank extract --views 1` with each backbone at its default size, on SD video.

The small video gives as many rows as a slow backbone can afford.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import Growth, cost
from benchmarks.videos import write_h264
from featbank.backbones import BACKBONES

SECONDS = 10  # of the small video
ROWS = {"i3d": 10, "inception": 10, "dinov2": 10, "vivit": 1, "vjepa2": 1, "slowfast": 2}
ROWS |= {"resnet18": 50, "resnet18-layer3": 50, "flow": 50}
FRAMES = {"vivit": 8, "vjepa2": 2}  # fewer than by default


def measure(folder: Path) -> Iterator[Growth]:
    for scale in (1, 10):
        write_h264(folder / f"{scale}.mp4", scale * SECONDS)
    for name, architecture in BACKBONES.items():
        rows, weights = ROWS.get(name, 3), None if architecture.own_weights else "random"
        frames = FRAMES.get(name, architecture.frames)
        options = {"backbone": name, "views": 1, "fps": rows / SECONDS, "frames": frames}
        options |= {"weights": weights} if weights else {}
        line = "featbank extract " + " ".join(f"--{key} {v}" for key, v in options.items())
        call = f"featbank.extract(**{options})"
        costs = []
        for scale in (1, 10):
            study = folder / f"{name}-{scale}"
            for way in ("cli", "python"):
                (study / way / "videos").mkdir(parents=True)
                os.link(folder / f"{scale}.mp4", study / way / "videos/v.mp4")
            costs.append(cost(line, call, study))
        yield Growth(f"`{name}`, {rows} × {frames} frames", *costs)
