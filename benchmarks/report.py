"""Time the report of many runs: python benchmarks/report.py [--runs 40] [--videos 400]

The videos are blank, and the runs are copies of one trained run with made-up predictions, which
change gesture about as often as those of a small head on real videos.
"""

import argparse
import tempfile
import time
from pathlib import Path

import av
import numpy as np

import featbank
import heads
from featbank.timeline import Segment
from heads.predictions import Predictions
from heads.runs import save_run
from heads.scoring import score_folds

FPS, SECONDS, GESTURES, SUBJECTS = 5, 120, 10, 40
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--videos", type=int, default=400)
    parser.add_argument("--keep", type=Path, help="a folder for the study, to use it again")
    asked, random = parser.parse_args(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        root = asked.keep or Path(scratch)
        if not (root / "runs").exists():
            root.mkdir(exist_ok=True)
            make_study(root, asked.videos, random)
            featbank.extract(
                "report:build", study=root, weights="random", fps=1, grid=0, views=1, device="cpu"
            )
            model = heads.train("linear", study=root, name="run-0", steps=20, device="cpu")
            for number in range(1, asked.runs):
                add_run(model, f"run-{number}", random)
        for turn in ("first", "second"):
            started, cpu = time.perf_counter(), time.process_time()
            made = heads.report(study=root)
            print(
                f"{turn} report of {len(made.runs)} runs: {time.perf_counter() - started:.1f} s, "
                f"CPU {time.process_time() - cpu:.1f} s, "
                f"page {made.path.stat().st_size / 1e6:.1f} MB"
            )


if __name__ == "__main__":
    main()
