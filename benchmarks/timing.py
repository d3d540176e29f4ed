"""What every part of the benchmark measures with."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Ratio:
    """Two rates from one run."""

    what: str
    unit: str
    ours: float
    against: str
    theirs: float


def rates(work: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """The median rate of each side, which returns how much it did.

    The sides take turns, so that a busy moment slows them alike. A first round warms them up.
    """
    found: dict[str, list[float]] = {name: [] for name in work}
    for _ in range(rounds + 1):
        for name, function in work.items():
            started = time.perf_counter()
            found[name].append(function() / (time.perf_counter() - started))
    return {name: statistics.median(values[1:]) for name, values in found.items()}
