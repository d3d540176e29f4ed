"""Waiting for other threads."""

from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from typing import TypeVar

Result = TypeVar("Result")


def results(futures: Sequence[Future[Result]]) -> list[Result]:
    """In order. The first error is raised at once, wherever in the order it is."""
    waiting = set(futures)
    while waiting:  # on Windows, Ctrl-C does not end a wait that has no limit
        done, waiting = wait(waiting, 0.2, FIRST_EXCEPTION)
        for future in done:
            future.result()
    return [future.result() for future in futures]
