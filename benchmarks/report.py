"""The report of many runs.

The videos are blank, and the runs are copies of one trained run with made-up predictions, which
change gesture about as often as those of a small head on real videos.
"""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

import featbank
import heads
from benchmarks.processes import Growth, command_cost
from featbank.timeline import Segment
from heads.predictions import Predictions
from heads.runs import save_run
from heads.scoring import score_folds

FPS, SECONDS, GESTURES, SUBJECTS = 5, 120, 10, 40
RUNS, VIDEOS = 40, (40, 400)
SAMPLES = FPS * SECONDS


def build():
    """A backbone that costs nothing."""
    from torch import nn

    network = nn.Sequential(nn.Conv3d(3, 64, (1, 16, 16)))
    network.frames, network.size = 1, 16
    return network


def make_study(root, videos, random):
    for folder in ("videos", "labels"):
        (root / folder).mkdir()
    for number in range(videos):
        with av.open(str(root / "videos" / f"v{number}.mkv"), "w") as container:
            stream = container.add_stream("ffv1", rate=1, width=16, height=16, pix_fmt="bgr0")
            for frame in random.integers(0, 256, (SECONDS, 16, 16, 3), np.uint8):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
            container.mux(stream.encode())
        rows = (f"{s},{s + 6},G{random.integers(GESTURES)}\n" for s in range(0, SECONDS, 6))
        (root / "labels" / f"v{number}.csv").write_text("start,end,label\n" + "".join(rows))
    rows = (f"v{number},S{number % SUBJECTS}\n" for number in range(videos))
    (root / "trials.csv").write_text("video,subject\n" + "".join(rows))


def add_run(model, name, random):
    record, gestures = model.record, tuple(model.record["gestures"])
    truth = {v: list(map(Segment.from_json, found)) for v, found in record["labels"].items()}
    timeline, skill, made = model.predictions("v0").timeline, random.uniform(1.5, 3), {}
    for video, segments in truth.items():
        labels = [gestures.index(label) for label in timeline.labels(segments)]
        noise = random.normal(size=(SAMPLES // 6, GESTURES)).repeat(6, 0)
        odds = np.exp(skill * np.eye(GESTURES)[labels] + noise).astype(np.float32)
        made[video] = Predictions(timeline, gestures, odds / odds.sum(1, keepdims=True))
    scores = score_folds([{v: made[v] for v in fold["test"]} for fold in record["folds"]], truth)
    record = record | {"scores": scores, "scores_by_seed": [scores]}
    probabilities = {f"0/{video}": found.probabilities for video, found in made.items()}
    save_run(model.path.with_name(name), record, probabilities, {})


def measure(folder: Path) -> Iterator[Growth]:
    random, costs = np.random.default_rng(0), []
    for videos in VIDEOS:
        (root := folder / str(videos)).mkdir()
        make_study(root, videos, random)
        featbank.extract(f"{__name__}:build", study=root, fps=1, grid=0, views=1, device="cpu")
        model = heads.train("linear", study=root, name="run-0", steps=20, device="cpu")
        for number in range(1, RUNS):
            add_run(model, f"run-{number}", random)
        costs.append(command_cost("heads report", root))
    yield Growth(f"`heads report`, {RUNS} runs of {VIDEOS[0]} two-minute videos", *costs)
