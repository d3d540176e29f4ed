"""`heads train --split 2fold` with each head, on 8 videos of 300 or 3,000 rows of 1,024 values."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.banks import make_bank
from benchmarks.processes import Growth, cost
from heads.models import HEADS

VIDEOS, ROWS = 8, (300, 3000)


def measure(folder: Path) -> Iterator[Growth]:
    for rows in ROWS:
        shutil.copytree(make_bank(folder / f"{rows}/cli", VIDEOS, rows), folder / f"{rows}/python")
    for name in HEADS:
        line = f"heads train --head {name} --split 2fold"
        call = f"heads.train({name!r}, split='2fold')"
        yield Growth(f"`{name}`", *(cost(line, call, folder / str(rows)) for rows in ROWS))
