"""`heads train` for 8 folds and 3 seeds, against a plain loop over clips.

Ours is the whole `heads.train` call: reading the bank, projecting, augmenting, training,
calibrating, predicting, decoding, scoring and saving. Its rate counts the samples that its loss
scores: in the 24 fits, and in each fold's further head for calibration, which is a seventh of all.

The plain loop is one fit on the first fold's training videos, timed for its steps alone. A
shuffling DataLoader cuts clips from rows that lie ready in memory, and the same head class scores
the last row of each, with cross-entropy and `torch.optim.AdamW`, on torch's default threads. It
augments nothing. By the default recipe a clip is the head's window of 64 rows, at the 256 values
that ours gives it. Batches hold a usual 32 clips, or 192: as many samples as one of our steps
scores. By the paper's recipe a clip is 8 rows of 1,024 values, in the paper's batches of 10.

The paper's schedule takes hours, so it is cut short, and its bank with it: otherwise predicting,
a hundredth of a real run, would take most of the time.
"""

import time
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F
from torch.utils.data import DataLoader, Dataset

import heads
from benchmarks.timing import Ratio
from featbank.bank import Bank, SetSpec, StoredVideo
from featbank.bank.writer import VideoWriter
from featbank.devices import find_device
from featbank.exposure import Exposure
from featbank.files import digest, staging
from featbank.geometry import Geometry
from featbank.timeline import Timeline
from featbank.video.facts import VideoFacts
from heads.models.transformer import TransformerHead
from heads.projection import COMPONENTS
from heads.recipes import CROP_ROWS, DEFAULT, GAZIS
from heads.trainer import CALIBRATION_SHARE

SET, FPS, GESTURES, SUBJECTS, SEEDS = "made-up", Fraction(5), 10, 8, 3
VIDEOS, ROWS, WIDTH = 39, 670, 1024  # as in JIGSAWS Suturing, with I3D
PAPER_STEPS, PAPER_ROWS = 20, 40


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


class Clips(Dataset):
    def __init__(self, width: int, length: int) -> None:
        count = VIDEOS * (SUBJECTS - 1) // SUBJECTS
        self.videos, self.length = torch.randn(count, ROWS, width), length
        self.labels = torch.randint(GESTURES, (count, ROWS))
        self.ends = [(video, end) for video in range(count) for end in range(length, ROWS + 1)]

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        video, end = self.ends[index]
        return self.videos[video, end - self.length : end], self.labels[video, end - 1]


def plain_rate(head: TransformerHead, batch: int, steps: int) -> float:
    """Samples a second, after a few steps that warm it up."""
    device = find_device(None)
    loader = DataLoader(Clips(head.feature_dim, head.window), batch, shuffle=True, drop_last=True)
    optimiser = torch.optim.AdamW(head.to(device).parameters())
    batches = chain.from_iterable(repeat(loader))

    def train(steps: int) -> float:
        started = time.perf_counter()
        for clips, labels in islice(batches, steps):
            loss = F.cross_entropy(head.classify(head.embed(clips.to(device))), labels.to(device))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        loss.item()
        return batch * steps / (time.perf_counter() - started)

    train(5)
    return train(steps)


def our_rate(study: Path, scored: int, fits: float, **options: object) -> float:
    """Samples a second, given how many a step scores and the `fits` of a fold."""
    started = time.perf_counter()
    run = heads.train("transformer", study=study, split="louo", seeds=SEEDS, **options)
    steps = sum(fold["curve"][-1]["step"] for fold in run.record["folds"])
    return fits * steps * scored / (time.perf_counter() - started)


def measure(folder: Path) -> Iterator[Ratio]:
    study = make_bank(folder / "default")
    head = TransformerHead(feature_dim=2 * COMPONENTS, num_gestures=GESTURES)
    scored = DEFAULT.batch * len(head.training_places(CROP_ROWS))
    ours = our_rate(study, scored, SEEDS + CALIBRATION_SHARE)
    for batch in (32, scored):
        theirs = plain_rate(head, batch, 150 * scored // batch)
        against = f"a plain loop in batches of {batch}"
        yield Ratio("heads train, 8 folds × 3 seeds", "samples/s", ours, against, theirs)
    head = TransformerHead(feature_dim=WIDTH, num_gestures=GESTURES, look_back=7, narrow=False)
    study = make_bank(folder / "paper", SUBJECTS, PAPER_ROWS)
    ours = our_rate(study, GAZIS.batch, SEEDS, recipe="paper", steps=PAPER_STEPS)
    theirs = plain_rate(head, GAZIS.batch, PAPER_STEPS)
    yield Ratio(f"--recipe paper --steps {PAPER_STEPS}", "samples/s", ours, "a plain loop", theirs)
