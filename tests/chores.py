"""Work for jobs that starts in a moment, since it needs no torch."""

import logging
import os
import time

from filelock import FileLock

from featbank import FeatbankError


def count(path):
    """How many attempts there have been, with this one."""
    with path.open("a") as file:
        file.write(f"{os.getpid()}\n")
    return attempts(path)


def attempts(path):
    return len(path.read_text().split()) if path.exists() else 0


def wait_until(condition, limit_s=120):
    deadline = time.monotonic() + limit_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return found


def meet(path, number, device):
    """Ends only if another job runs at the same time."""
    count(path)
    wait_until(lambda: attempts(path) > 1)
    logging.getLogger("featbank").warning("Met another.")
    return number, device, os.getpid()


def die(path, times, device):
    if count(path) <= times:
        os._exit(9)
    return "survived"


def stumble(path, device):
    count(path)
    raise ValueError("out of luck")


def refuse(path, after, device):
    count(path)
    wait_until(after.exists)
    raise FeatbankError("Bad input.")


def linger(path, times, device):
    """Its first attempts go on until they are ended."""
    if count(path) <= times:
        time.sleep(600)
    return "finished"


def hold(path, device):
    """Keeps a lock for as long as its process lives."""
    with FileLock(path.with_suffix(".lock")):
        path.touch()
        time.sleep(600)


def visible(path, device):
    meet(path, 0, device)
    return device, os.environ["CUDA_VISIBLE_DEVICES"]
