"""The files through which a job gets its work, and gives back its progress and its outcome."""

import os
import pickle
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from featbank.files import replacing
from featbank.progress import Bar

Work = Callable[[str | None], Any]


@dataclass(frozen=True, kw_only=True)
class Status:
    bar: Bar | None = None
    notices: Sequence[tuple[int, str]] = ()  # what the job has logged, with the level of each


@dataclass(frozen=True, kw_only=True)
class Outcome:
    result: Any = None
    error: str | None = None
    is_users: bool = False  # the error is bad input, which another attempt would meet again


@dataclass(frozen=True)
class Ticket:
    """The folder of one attempt at a job."""

    folder: Path

    def work(self) -> Work:
        work: Work = pickle.loads((self.folder / "work").read_bytes())
        return work

    def status(self) -> Status:
        return self._read("status") or Status()

    def outcome(self) -> Outcome | None:
        outcome: Outcome | None = self._read("outcome")
        return outcome

    def write(self, name: str, value: Work | Status | Outcome) -> None:
        with replacing(self.folder / name) as draft:
            draft.write_bytes(pickle.dumps(value))

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _read(self, name: str) -> Any:
        """None until it is there."""
        try:
            # NFS remembers that a file was missing, until its folder is listed.
            (path,) = (path for path in self.folder.iterdir() if path.name == name)
            return pickle.loads(path.read_bytes())
        except (OSError, ValueError):
            return None


def environment(cores: int) -> dict[str, str]:
    """For a job's process: it imports what we import, and keeps to its share of the cores."""
    paths = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)
    return {"PYTHONPATH": paths, "FEATBANK_CORES": str(cores), "OMP_NUM_THREADS": str(cores)}
