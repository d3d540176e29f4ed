"""Jobs on a Slurm cluster, submitted by submitit.

We watch them with squeue: submitit would ask sacct, which knows nothing without accounting.
"""

import io
import logging
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import redirect_stderr, suppress
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

from featbank.errors import FeatbankError
from featbank.files import digest
from featbank.jobs.inside import carry_out
from featbank.jobs.ticket import Ticket, environment
from featbank.progress import progress
from featbank.study.slurm import SlurmSettings

log = logging.getLogger(__name__)

ENDED = (
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY"),
    *("PREEMPTED", "TIMEOUT", "ENDED"),  # the last is our word for a job that Slurm has forgotten
)
ASK_EVERY_S = 2.0, 30.0  # at first, and at most: the controller serves many users


class Cluster:
    """The jobs of one command, which all have one name."""

    def __init__(self, settings: SlurmSettings, name: str) -> None:
        if not shutil.which("sbatch"):
            raise FeatbankError("--slurm needs Slurm's sbatch. Run the command on a login node.")
        if not find_spec("submitit"):
            raise FeatbankError("--slurm needs submitit: pip install submitit")
        self.settings, self._name = settings, name
        self._states: dict[str, str] = {}
        self._lock = Lock()
        self._asked_at = self._submitted_at = time.monotonic()

    def wait_for_earlier_jobs(self) -> None:
        """Those that the same command left running when its terminal was lost."""
        try:
            self._states = self._ask()
        except subprocess.CalledProcessError as error:
            raise FeatbankError(f"Slurm does not answer. {error.stderr.strip()}") from None
        if earlier := [job for job, state in self._states.items() if state not in ENDED]:
            log.info("This command already has jobs in Slurm: %s.", ", ".join(earlier))
            with progress("Waiting for them", len(earlier), "jobs") as advance:
                for job in earlier:
                    while self.state(job) not in ENDED:
                        time.sleep(1)
                    advance(1)

    def submit(self, ticket: Ticket, device: str, folder: Path) -> tuple[str, Path]:
        """Gives the job's number and its log."""
        import submitit
        from submitit.core.utils import FailedJobError

        with self._lock:
            python = f"exec {shlex.quote(sys.executable)} -P"
            executor = submitit.SlurmExecutor(_spellable(folder), python=python)
            executor.update_parameters(**self._parameters(ticket))
            try:
                with redirect_stderr(io.StringIO()):  # submitit prints what it also raises
                    job = executor.submit(_on_node, ticket, device, self.settings.scratch)
            except FailedJobError as error:
                raise FeatbankError(
                    f"Slurm refused the job. {error}\nCheck the [slurm] table of study.toml."
                ) from None
            self._states[job.job_id], self._submitted_at = "PENDING", time.monotonic()
            return job.job_id, folder / job.paths.stdout.name

    def state(self, job: str) -> str:
        with self._lock:
            now, (least_s, most_s) = time.monotonic(), ASK_EVERY_S
            if now - self._asked_at > min(least_s + (now - self._submitted_at) / 10, most_s):
                with suppress(subprocess.CalledProcessError):  # a busy controller ends no job
                    self._states = self._ask()
                self._asked_at = time.monotonic()
            return self._states.get(job, "ENDED")

    def cancel_all(self) -> None:
        subprocess.run(["scancel", f"--user={os.getuid()}", f"--name={self._name}"], check=False)

    def _ask(self) -> dict[str, str]:
        """Each job's state, with the reason if it waits."""
        whose = [f"--user={os.getuid()}", f"--name={self._name}", "--all", "--states=all"]
        command = ["squeue", *whose, "--noheader", "--format=%i|%T|%r"]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return {
            job: f"{state}, {reason}" if state == "PENDING" and reason != "None" else state
            for job, state, reason in re.findall(r"^(\d+)\|(\w+)\|(.*)$", lines, re.MULTILINE)
        }

    def _parameters(self, ticket: Ticket) -> dict[str, Any]:
        asked = self.settings
        exports = [f"export {k}={shlex.quote(v)}" for k, v in environment(asked.cpus).items()]
        return {
            "job_name": self._name,
            "comment": ticket.folder.name,
            "partition": asked.partition or None,
            "account": asked.account or None,
            "time": asked.time or None,
            "gres": asked.gpus or None,
            "cpus_per_task": asked.cpus,
            "mem": asked.memory or None,
            "additional_parameters": dict(asked.options),
            # Submitted from an array job, submitit would take that job's number for its own.
            "setup": [*exports, "unset SLURM_ARRAY_JOB_ID"],
            "wckey": None,
            "stderr_to_stdout": True,
            "use_srun": False,
        }


class SlurmJob:
    """One of the jobs that a command may have in Slurm at once."""

    poll_s = 0.5

    def __init__(self, cluster: Cluster, device: str, folder: Path) -> None:
        self._cluster, self._device, self._folder = cluster, device, folder
        self._number: str | None = None
        self.state, self.log_path = "", folder

    def start(self, ticket: Ticket) -> None:
        self._number = None
        self._number, self.log_path = self._cluster.submit(ticket, self._device, self._folder)

    def has_ended(self) -> bool:
        assert self._number
        state = self._cluster.state(self._number)
        self.state = f"Slurm job {self._number}: {state}"
        return state in ENDED

    def stop(self) -> None:
        if self._number:
            subprocess.run(["scancel", self._number], capture_output=True, check=False)
            self._number = None

    def close(self) -> None:
        """A job that has given its outcome ends by itself."""


def _on_node(ticket: Ticket, device: str, scratch: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit ignores it, and would be killed late
    if scratch:
        os.environ["FEATBANK_SCRATCH"] = scratch
    if carry_out(ticket, device).error is not None:
        sys.exit(1)


def _spellable(folder: Path) -> Path:
    """The folder, or a link to it if submitit or sbatch would read its path as a pattern."""
    if not re.search(r"[%\\\n\r]", str(folder)):
        return folder
    link = Path.home() / ".cache" / "featbank" / digest(folder.parent)[:16]
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(folder.parent)
    return link / folder.name
