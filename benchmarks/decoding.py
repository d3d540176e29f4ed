"""Sampling at 5 fps, against OpenCV reading every frame on the same cores."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import featbank
from benchmarks.timing import Ratio, rates
from benchmarks.videos import repeat, write_loop
from featbank.cores import usable_cores

SAMPLE_FPS, SIZE = 5, 224
# Width, height, rate and encoder; and the seconds of video for each core.
VIDEOS = {
    "SD H.264 at 25 fps": ((720, 576, 25, "libx264"), 20),
    "SD H.264 at 50 fps": ((720, 576, 50, "libx264"), 10),
    "1080p H.264 at 25 fps": ((1920, 1080, 25, "libx264"), 10),
    "SD MPEG-2 at 25 fps": ((720, 576, 25, "mpeg2video"), 30),
}


def measure(folder: Path) -> Iterator[Ratio]:
    loop, path = folder / "loop.mp4", folder / "video.mp4"
    for name, (settings, seconds) in VIDEOS.items():
        write_loop(loop, *settings)
        for cores in sorted({1, usable_cores()}):
            repeat(loop, path, seconds * cores)
            with only(cores):
                work = {"ours": partial(ours, path, cores), "theirs": partial(opencv, path, cores)}
                found = rates(work, rounds=3)
            what = f"Sampling {name}, {cores} core{'s' * (cores > 1)}"
            yield Ratio(what, "samples/s", found["ours"], "OpenCV", found["theirs"])


def ours(path: Path, cores: int) -> int:
    return sum(1 for _ in featbank.sample_frames(path, SAMPLE_FPS, SIZE, threads=cores))


def opencv(path: Path, cores: int) -> int:
    """It scales only the frames that it keeps, and without the smoothing that ours does."""
    import cv2

    cv2.setNumThreads(cores)
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, cores])
    every, read, kept = round(capture.get(cv2.CAP_PROP_FPS) / SAMPLE_FPS), 0, 0
    while (frame := capture.read()[1]) is not None:
        if read % every == 0:
            cv2.cvtColor(cv2.resize(frame, (SIZE, SIZE)), cv2.COLOR_BGR2RGB)
            kept += 1
        read += 1
    return kept


@contextmanager
def only(cores: int) -> Iterator[None]:
    """Hold new threads to that many cores, where the system can."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(before)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
