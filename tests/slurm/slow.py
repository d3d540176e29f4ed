"""The small backbone, which in a job stalls once, so that a check can strike in mid-work."""

import os
import time
from itertools import count
from pathlib import Path

from featbank.tuning import loop
from tests import small

NAME = f"{__name__}:build"
_calls = count(1)


def build():
    network = small.build()
    if "SLURM_JOB_ID" in os.environ:
        loop.CHECKPOINT_EVERY_S = 0
        network.register_forward_pre_hook(_stall)
    return network


def _stall(network, inputs):
    """At the call that the file 'stall' names. It goes on if the file 'stalled' is deleted."""
    order, stalled = Path("stall"), Path("stalled")
    if order.exists() and next(_calls) == int(order.read_text()):
        order.write_text(os.environ["SLURM_JOB_ID"] + f" {os.getpid()}")
        order.rename(stalled)
        while stalled.exists():
            time.sleep(0.1)
