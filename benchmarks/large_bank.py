"""Opening a bank that is larger than the memory allowed, and training on it. Linux and macOS."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import featbank
from benchmarks.heads import SET, make_bank

HEADS = [sys.executable, "-c", "from cli.main import heads; heads()"]
# A process's peak starts at the size of its parent, so a small one stands between.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=2); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@dataclass(frozen=True)
class LargeBank:
    rows: int
    open_s: float  # to list every video, and read the rows of one
    train_s: float  # the whole command, start-up included
    peak_mb: float  # resident. The command starts no other process.


def measure_large_bank(
    folder: Path, *flags: str, videos: int = 2000, rows: int = 5000, width: int = 128
) -> LargeBank:
    """`flags` go to `heads train`. As it stands, the bank has 10 million rows and takes 5.2 GB."""
    make_bank(folder, videos, rows, width)
    started = time.perf_counter()
    found = featbank.open_bank(folder)[SET]
    total = found.summary()["rows"]
    found[next(iter(found))]
    opened = time.perf_counter()
    command = [sys.executable, "-c", PEAK, *HEADS, "train", "--study", str(folder), *flags]
    peak = int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    peak_mb = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return LargeBank(total, opened - started, time.perf_counter() - opened, peak_mb)
