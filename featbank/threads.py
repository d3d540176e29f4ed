"""Work side by side on threads, which share memory and see a network from a notebook.

torch lets go of Python's lock in every operation. Small operations share badly between cores, so
each core takes a piece of work of its own.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

from featbank.devices import seeded
from featbank.waiting import results

Item = TypeVar("Item")
Result = TypeVar("Result")
_worker, _random = threading.local(), threading.RLock()


def side_by_side(
    work: Callable[[Item], Result], items: Sequence[Item], workers: int, threads: int = 1
) -> list[Result]:
    """Each worker gives torch `threads`. An error or Ctrl-C stops them all."""
    stop, before = threading.Event(), torch.get_num_threads()
    torch.set_num_threads(threads)
    _keep_freed_memory()
    pool = ThreadPoolExecutor(workers, initializer=setattr, initargs=(_worker, "stop", stop))
    try:
        if workers == 1:
            return list(map(work, items))
        return results([pool.submit(work, item) for item in items])
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)


def _keep_freed_memory() -> None:
    """glibc keeps twice the largest block that it has freed, if that is under 32 MB.

    Otherwise it hands each step's memory back to the system, and the next step waits for it.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)


def stop_if_asked() -> None:
    """Long work calls this often."""
    if hasattr(_worker, "stop") and _worker.stop.is_set():
        raise CancelledError


@contextmanager
def own_random(*parts: object) -> Iterator[None]:
    """torch's global random state, seeded, for one thread at a time."""
    with _random, seeded(*parts):
        yield
