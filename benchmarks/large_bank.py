"""Banks of 1 and 10 million rows of 128 values. The larger takes 5.2 GB of disk."""

import time
from collections.abc import Iterator
from pathlib import Path

import featbank
from benchmarks.banks import SET, make_bank
from benchmarks.processes import Cost, Growth, command_cost

VIDEOS, ROWS, WIDTH = (200, 2000), 5000, 128
TRAIN = "heads train --head linear --split 3fold"


def measure(folder: Path) -> Iterator[Growth]:
    studies = [make_bank(folder / str(videos), videos, ROWS, WIDTH) for videos in VIDEOS]
    yield Growth("`featbank list` and `open_bank`, 1M rows", *map(opening, studies))
    yield Growth(f"`{TRAIN}`, 1M rows", *(command_cost(TRAIN, study) for study in studies))


def opening(study: Path) -> Cost:
    """The call lists every video, and reads the rows of one."""
    listed, started = command_cost("featbank list", study), time.perf_counter()
    found = featbank.open_bank(study)[SET]
    found.summary()
    found[next(iter(found))]
    return Cost(listed.command_s, listed.peak_mb, time.perf_counter() - started)
