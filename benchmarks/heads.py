"""`heads train` for 8 folds and 3 seeds, against a plain loop over clips.

Ours is the whole `heads.train` call: reading the bank, projecting, augmenting, training,
calibrating, predicting, decoding, scoring and saving. Its rate counts the samples that its loss
scores in the 24 fits, and not those of each fold's further head for calibration.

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
from itertools import chain, islice, repeat
from pathlib import Path

import torch
from torch.nn import functional as F
from torch.utils.data import DataLoader, Dataset

import heads
from benchmarks.banks import GESTURES, ROWS, SUBJECTS, VIDEOS, WIDTH, make_bank
from benchmarks.timing import Ratio
from featbank.devices import find_device
from heads.models.transformer import TransformerHead
from heads.projection import COMPONENTS
from heads.recipes import CROP_ROWS, DEFAULT, GAZIS

SEEDS = 3
PAPER_STEPS, PAPER_ROWS = 20, 40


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


def our_rate(study: Path, scored: int, **options: object) -> float:
    """Samples a second, given how many a step scores."""
    started = time.perf_counter()
    run = heads.train("transformer", study=study, split="louo", seeds=SEEDS, **options)
    steps = sum(fold["curve"][-1]["step"] for fold in run.record["folds"])
    return SEEDS * steps * scored / (time.perf_counter() - started)


def measure(folder: Path) -> Iterator[Ratio]:
    study = make_bank(folder / "default")
    head = TransformerHead(feature_dim=2 * COMPONENTS, num_gestures=GESTURES)
    scored = DEFAULT.batch * len(head.training_places(CROP_ROWS))
    ours = our_rate(study, scored)
    for batch in (32, scored):
        theirs = plain_rate(head, batch, 150 * scored // batch)
        against = f"a plain loop in batches of {batch}"
        yield Ratio("`heads train`, 8 folds × 3 seeds", "samples/s", ours, against, theirs)
    head = TransformerHead(feature_dim=WIDTH, num_gestures=GESTURES, look_back=7, narrow=False)
    study = make_bank(folder / "paper", SUBJECTS, PAPER_ROWS)
    ours = our_rate(study, GAZIS.batch, recipe="paper", steps=PAPER_STEPS)
    theirs = plain_rate(head, GAZIS.batch, PAPER_STEPS)
    yield Ratio("`--recipe paper`", "samples/s", ours, "a plain loop", theirs)
