"""Work in other processes, to kill them or to run two at once."""

import itertools
import multiprocessing
import os
import shutil
import signal
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

import featbank
from tests.helpers import noise, write_video
from tests.small import NAME

# Children fork from a process that has done the imports, and nothing else.
PROCESSES = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
PROCESSES.set_forkserver_preload(
    [__name__, "featbank.extraction.pipeline", "heads.crossvalidation", "torch._dynamo"]
)
LENGTHS = (20, 270, 40, 30)  # one has two chunks


def extract(study):
    return featbank.extract(NAME, study=study, name="set", grid=2, views=1, device="cpu")


def arrays(found):
    return {video: (found[video].tobytes(), found.grid(video).tobytes()) for video in found}


def start(work, *arguments):
    process = PROCESSES.Process(target=_quietly, args=(work, *arguments))
    process.start()
    return process


def finish(*processes):
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


def die_at_step(step, work, *arguments):
    """Do `work`, and be killed just before its nth change to the disk."""
    steps = itertools.count()

    def watch(event, details):
        writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in ("os.rename", "os.remove")) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    work(*arguments)


def kill_loop(root, kills, seed=0):
    """Gives how many kills left each number of videos. Fails on a wrong row."""
    random, study, left = np.random.default_rng(seed), root / "study", Counter()
    for number, length in enumerate(LENGTHS):
        write_video(study / f"videos/v{number}.mkv", noise(number, length, 16))
    expected = arrays(extract(study))
    finish(start(int))  # the first child waits for the imports
    shutil.rmtree(study / "bank")
    began = time.perf_counter()
    assert finish(start(extract, study)) == [0]
    length_s = time.perf_counter() - began
    shutil.rmtree(study / "bank")
    while left.total() < kills:
        process = start(extract, study)
        process.join(random.uniform(0, length_s))
        process.kill()
        (code,) = finish(process)
        assert code in (0, -signal.SIGKILL)
        found = arrays(featbank.open_bank(study)["set"]) if any(study.glob("bank/*.zarr")) else {}
        assert found.items() <= expected.items()
        if code:
            left[len(found)] += 1
        # Half the time, the next kill strikes what this one left.
        if not code or left.total() == kills or random.random() < 0.5:
            assert arrays(extract(study)) == expected
            assert featbank.verify(study) == {"set": []}
            shutil.rmtree(study / "bank")
            shutil.rmtree(study / "cache")
    return left


def _quietly(work, *arguments):
    with Path(os.devnull).open("w") as sys.stderr:
        work(*arguments)
