"""`featbank check` on many tiny videos, and on one very long label file."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np

from benchmarks.processes import Growth, command_cost

SIZES = (200, 2000)  # videos
ROWS_PER_VIDEO = 100
SECONDS = 20


def write_video(path: Path, seed: int) -> None:
    """Tiny, so that what is timed is ours and not the disk's."""
    picture = np.random.default_rng(seed).integers(0, 256, (16, 16, 3), np.uint8)
    with av.open(str(path), "w") as out:
        stream = out.add_stream("ffv1", 1, width=16, height=16)
        for _ in range(SECONDS):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        out.mux(stream.encode())


def write_table(path: Path, header: str, rows: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.writelines(f"{row}\n" for part in ([header], rows) for row in part)


def spans(count: int) -> Iterable[str]:
    step_s = SECONDS / count
    return (f"{n * step_s:.5f},{(n + 1) * step_s:.5f},G{n % 10}" for n in range(count))


def study(root: Path, videos: int) -> Path:
    (root / "videos").mkdir(parents=True)
    for n in range(videos):
        write_video(root / "videos" / f"v{n}.avi", n)
    write_table(root / "trials.csv", "video,subject", (f"v{n},S{n % 50}" for n in range(videos)))
    return root


def measure(folder: Path) -> Iterator[Growth]:
    many, one = [], []
    for videos in SIZES:
        root = study(folder / f"many-{videos}", videos)
        table = (f"v{n},{span}" for n in range(videos) for span in spans(ROWS_PER_VIDEO))
        write_table(root / "labels/all.csv", "video,start_s,end_s,label", table)
        many.append(command_cost("featbank check", root))
        root = study(folder / f"one-{videos}", 1)
        write_table(root / "labels/v0.csv", "start_s,end_s,label", spans(videos * ROWS_PER_VIDEO))
        one.append(command_cost("featbank check", root))
    rows = SIZES[0] * ROWS_PER_VIDEO
    yield Growth(f"`featbank check`, {SIZES[0]} videos and {rows:,} labels", *many)
    yield Growth(f"`featbank check`, one video and {rows:,} labels", *one)
