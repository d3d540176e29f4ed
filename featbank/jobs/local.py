"""A process of this machine that does one job after another, on one device.

It is a fresh interpreter, so unlike one of `multiprocessing` it never runs the user's script again.
"""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from featbank.cores import usable_cores
from featbank.jobs.ticket import Ticket, environment

# With -P, no file of the current folder is taken for a module.
COMMAND = (sys.executable, "-P", "-u", "-c", "from featbank.jobs.inside import serve; serve()")


class Worker:
    poll_s = 0.1

    def __init__(self, devices: Sequence[str], number: int, folder: Path) -> None:
        """For one of `devices`. The cores are shared among them all."""
        self._name = self.state = devices[number]
        self._device, visible = alone(self._name)
        self._environment = environment(max(usable_cores() // len(devices), 1)) | visible
        self._process: subprocess.Popen[bytes] | None = None
        self.log_path = folder / f"worker-{number}.log"

    def start(self, ticket: Ticket) -> None:
        self.state = self._name
        if self._process is None:
            with self.log_path.open("ab") as log:
                self._process = subprocess.Popen(
                    COMMAND,
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    env=os.environ | self._environment,
                )
        assert self._process.stdin
        with suppress(OSError):  # it has died, as `has_ended` will say
            line = json.dumps([str(ticket.folder), self._device]) + "\n"
            self._process.stdin.write(line.encode())

    def has_ended(self) -> bool:
        assert self._process
        if (code := self._process.poll()) is not None:
            self.state = f"its process ended with code {code}"
        return code is not None

    def stop(self) -> None:
        if self._process:
            with self._process:
                self._process.kill()
            self._process = None

    close = stop


def alone(device: str) -> tuple[str, dict[str, str]]:
    """A GPU's name in a process that sees no other, and the environment of that process."""
    kind, _, index = device.partition(":")
    if kind != "cuda" or not index:
        return device, {}
    if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
        index = visible.split(",")[int(index)].strip()
    return "cuda", {"CUDA_VISIBLE_DEVICES": index}
