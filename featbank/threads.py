"""Independent pieces of torch work on a core each, which beats sharing out each small operation."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


def on_each_core(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results in order. With fewer items than cores, the cores are shared out."""
    cores = torch.get_num_threads()
    if (workers := min(cores, len(items))) < 2:
        return list(map(work, items))
    share = (cores // workers,)
    try:
        with ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=share) as pool:
            return list(pool.map(work, items))
    finally:
        torch.set_num_threads(cores)  # the last number set is also the one that new threads get
