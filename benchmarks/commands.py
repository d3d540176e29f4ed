"""Each command and its Python call, in the order of a study's life.

The study has five videos of 320×240, four of them labelled, which last 20 s or 200 s each. The
backbone is small, so that what is timed is the command.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.processes import Growth, cost
from benchmarks.videos import write_h264

SECONDS, GESTURE_S = (20, 200), 2
FLAGS = "--backbone resnet18-layer3 --weights random --size 64"
OPTIONS = "backbone='resnet18-layer3', weights='random', size=64"
# Training takes a step for each two seconds of one video.
JOBS = {
    "featbank init": "featbank.init_study()",
    "featbank check": "featbank.check()",
    "featbank labels labels/v0.csv": "featbank.read_labels('labels/v0.csv')",
    f"featbank extract {FLAGS} --name set": f"featbank.extract({OPTIONS}, name='set')",
    f"featbank extract --name set {FLAGS}": f"featbank.extract({OPTIONS}, name='set')",
    f"featbank tune {FLAGS} --split none --views 1 --steps STEPS": (
        f"featbank.tune({OPTIONS}, split='none', views=1, steps=STEPS)"
    ),
    "featbank list": "[found.summary() for found in featbank.open_bank().values()]",
    "featbank verify": "featbank.verify()",
    "featbank export set.h5 --features set --split 2fold": (
        "featbank.export_features('set.h5', 'set', split='2fold')"
    ),
    "featbank import set.h5 --name copy": "featbank.import_features('set.h5', name='copy')",
    "featbank remove copy": "heads.remove_set('copy')",
    "heads train --features set --split 2fold --name run": (
        "heads.train(features='set', split='2fold', name='run')"
    ),
    f"heads train --end-to-end --head linear {FLAGS} --split 2fold --steps STEPS": (
        f"heads.train('linear', end_to_end=True, {OPTIONS}, split='2fold', steps=STEPS)"
    ),
    "heads list": "heads.list_runs()",
    "heads report": "heads.report()",
    "heads export run run.model": "heads.open_recogniser('run').export('run.model')",
    "heads predict run.model new/v0.mp4 --out out": (
        "heads.predict('run.model', 'new/v0.mp4', 'out')"
    ),
    "heads score truth out": "heads.score('truth', 'out')",
    "heads live run.model new/v0.mp4 --no-wait": (
        "from heads.use.live.following import follow; "
        "follow(heads.open_recogniser('run.model'), 'new/v0.mp4', id, wait=False)"
    ),
    "heads review run v0 --out review": "heads.review('run', 'v0', 'review')",
    "heads suggest run": "heads.suggest('run')",
}


def measure(folder: Path) -> Iterator[Growth]:
    for seconds in SECONDS:
        make_study(folder / f"{seconds}/cli", seconds)
        shutil.copytree(folder / f"{seconds}/cli", folder / f"{seconds}/python")
    seen = set()
    for line, call in JOBS.items():
        name = " ".join(line.split()[: 2 + ("--end-to-end" in line)])
        costs = [
            cost(*(text.replace("STEPS", str(s // 2)) for text in (line, call)), folder / str(s))
            for s in SECONDS
        ]
        yield Growth(f"`{name}`" + ", with nothing to do" * (name in seen), *costs)
        seen.add(name)


def make_study(root: Path, seconds: int) -> None:
    random = np.random.default_rng(0)
    names = [*(f"videos/v{number}.mp4" for number in range(5)), "new/v0.mp4"]
    for number, name in enumerate(names):
        write_h264(root / name, seconds, width=320, height=240 + 2 * number)  # so that all differ
    for name in [*(f"labels/v{number}.csv" for number in range(4)), "truth/v0.csv"]:
        starts = range(0, seconds, GESTURE_S)
        rows = (f"{s},{s + GESTURE_S},G{random.integers(4)}\n" for s in starts)
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("start_s,end_s,label\n" + "".join(rows))
