"""The main job on a synthetic study, with nothing to download."""

from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from featbank.errors import FeatbankError
from featbank.extraction import extract
from featbank.labels import format_labels
from featbank.progress import progress
from featbank.text import format_table
from featbank.tuning.command import tune
from heads.demonstration.drawing import Camera, write_video
from heads.demonstration.motion import GESTURES, IDEAL, Performance
from heads.reporting.command import Report, report
from heads.training import train

TASK = "synthetic peg transfer"
MARK = "# A synthetic study, drawn by `heads demo`.\n"


def demo(folder: str | Path = "demo", *, device: str | None = None) -> Report:
    """Draw the study, and compare heads on a random I3D and on a self-supervised one."""
    root = Path(folder).expanduser()
    config = root / "study.toml"
    if not (config.is_file() and config.read_bytes().startswith(MARK.strip().encode())):
        if root.exists() and any(root.iterdir()):
            raise FeatbankError(f"{root} is not empty. Name a new folder for the demo.")
        root.mkdir(parents=True, exist_ok=True)
        settings = tomli_w.dumps({"ideal": IDEAL, "gestures": GESTURES})
        config.write_text(MARK + settings, encoding="utf-8")
    if not (root / "trials.csv").exists():  # written last, so an interrupted drawing starts again
        draw_study(root)
    extract("i3d", study=root, weights="random", size=64, grid=2, views=3, device=device)
    for head in ("transformer", "mha", "lstm", "argmax"):
        train(head, study=root, features="i3d", device=device)
    small: dict[str, Any] = {"weights": "random", "size": 32, "steps": 30, "batch": 16}
    tune("i3d", "next-frame", study=root, name="i3d-next-frame", device=device, **small)
    train("transformer", study=root, features="i3d-next-frame", device=device)
    return report(study=root)


def draw_study(root: Path, operators: int = 4, trials: int = 2) -> None:
    """Videos, labels and trials.csv. Each operator has their own pace, light and camera."""
    random = np.random.default_rng(0)
    rows: list[list[object]] = [["video", "subject", "trial", "task"]]
    for folder in ("videos", "labels"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    with progress("Drawing", operators * trials, "synthetic videos") as advance:
        for operator in (chr(ord("A") + number) for number in range(operators)):
            red, green, blue = random.uniform(0.8, 1.15) * random.uniform(0.94, 1.06, 3)
            camera = Camera((red, green, blue), complex(*random.uniform(-0.025, 0.025, 2)))
            pace = random.uniform(0.8, 1.25)
            for trial in range(1, trials + 1):
                name, performance = f"synthetic_{operator}{trial}", Performance(random, pace)
                write_video(root / "videos" / f"{name}.mp4", performance.scenes, camera)
                labels = format_labels(performance.segments)
                (root / "labels" / f"{name}.csv").write_text(labels, encoding="utf-8")
                rows.append([name, operator, trial, TASK])
                advance(1)
    (root / "trials.csv").write_text(format_table(rows), encoding="utf-8")
