"""Time and peak memory of `featbank check`, as studies grow: python benchmarks/checking.py"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np

SIZES = (500, 1000, 2000)  # videos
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


def measure(title: str, root: Path) -> None:
    command = [sys.executable, "-c", "from cli.main import featbank; featbank()", "check"]
    started = time.perf_counter()
    process = subprocess.Popen(
        [*command, "--study", str(root)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"check failed on {title}")
    wall_s, cpu_s = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(f"{title}: {wall_s:.1f} s, {cpu_s:.1f} CPU s, {usage.ru_maxrss / 1024:.0f} MB")


def study(root: Path, videos: int) -> Path:
    (root / "videos").mkdir(parents=True)
    for n in range(videos):
        write_video(root / "videos" / f"v{n}.avi", n)
    write_table(root / "trials.csv", "video,subject", (f"v{n},S{n % 50}" for n in range(videos)))
    return root


def main() -> None:
    for videos in SIZES:
        rows = videos * ROWS_PER_VIDEO
        with tempfile.TemporaryDirectory() as folder:
            many, one = study(Path(folder, "many"), videos), study(Path(folder, "one"), 1)
            table = (f"v{n},{span}" for n in range(videos) for span in spans(ROWS_PER_VIDEO))
            write_table(many / "labels/all.csv", "video,start_s,end_s,label", table)
            measure(f"{videos} videos, one file of {rows} rows", many)
            write_table(one / "labels/v0.csv", "start_s,end_s,label", spans(rows))
            measure(f"1 video, one file of {rows} rows", one)


if __name__ == "__main__":
    main()
