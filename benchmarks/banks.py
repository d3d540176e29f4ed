"""Made-up banks to time."""

from fractions import Fraction
from pathlib import Path

import numpy as np

from featbank.bank import Bank, SetSpec, StoredVideo
from featbank.bank.writer import VideoWriter
from featbank.exposure import Exposure
from featbank.files import digest, staging
from featbank.geometry import Geometry
from featbank.timeline import Timeline
from featbank.video.facts import VideoFacts

SET, FPS, GESTURES, SUBJECTS = "made-up", Fraction(5), 10, 8
VIDEOS, ROWS, WIDTH = 39, 670, 1024  # as in JIGSAWS Suturing, with I3D


def make_bank(study: Path, videos: int = VIDEOS, rows: int = ROWS, width: int = WIDTH) -> Path:
    """A study of 8 subjects with no videos, whose one set has `rows` made-up rows for each.

    A row is its gesture's pattern under heavy noise. Gestures last 2 to 12 s.
    """
    geometry = Geometry(fps=FPS, frames=8, stride=1, height=224, width=224)
    spec = SetSpec(
        backbone=SET, weights="random", geometry=geometry, mean=(), std=(), grid=0, views=1
    )
    bank, random = Bank(study / "bank"), np.random.default_rng(0)
    path = bank.create(SET, spec, exposure=Exposure().to_json())
    patterns = random.normal(0, 0.5 / width**0.5, (GESTURES, width)).astype(np.float32)
    (study / "labels").mkdir()
    names = [f"video{number}" for number in range(videos)]
    for name in names:
        ends = np.unique(random.integers(10, 60, rows // 10 + 1).cumsum().clip(max=rows))
        starts, gestures = np.r_[0, ends[:-1]], random.integers(1, 3, len(ends)).cumsum() % GESTURES
        lines = (f"{a / 5},{b / 5},G{g}\n" for a, b, g in zip(starts, ends, gestures, strict=True))
        (study / "labels" / f"{name}.csv").write_text("start,end,label\n" + "".join(lines))
        shown = gestures.repeat(ends - starts)
        facts = VideoFacts(fingerprint=digest(name), fps=FPS, duration_s=rows / FPS, steady=True)
        video = StoredVideo(
            name=name, facts=facts, timeline=Timeline(FPS, rows), precision="float32"
        )
        with staging(bank.path) as staged:
            writer = VideoWriter(staged)
            for part in np.split(shown, range(8192, rows, 8192)):
                noise = random.random((len(part), width), np.float32)
                writer.append({"rows": patterns[part] + noise})
            writer.commit(path, spec, video, replacing=False)
    trials = "".join(f"{name},S{number % SUBJECTS}\n" for number, name in enumerate(names))
    (study / "trials.csv").write_text("video,subject\n" + trials)
    return study
