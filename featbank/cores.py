"""Counting cores, without importing torch."""

import os


def usable_cores() -> int:
    """The cores that this process may use, which on a cluster are not all."""
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(own, int(os.environ.get("FEATBANK_CORES", own)))  # a job's share
