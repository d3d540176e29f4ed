"""The three kinds of work that a comparison asks for. Each knows whether it is cached."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from featbank.bank import Bank, SetSpec
from featbank.errors import VideoError
from featbank.extraction.filling import fill_set
from featbank.extraction.settings import Source
from featbank.jobs.runner import Job, Runner
from featbank.splits import Split
from featbank.study.dataset import Task
from featbank.tuning.command import extract_tuned
from featbank.tuning.planning import FoldJob, Tuning
from featbank.tuning.running import run_tuning
from heads.runs import Run, read_run
from heads.settings import Settings
from heads.training import train

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, eq=False)
class Extract:
    name: str
    spec: SetSpec
    source: Source
    cached: bool

    def carry_out(self, runner: Runner) -> None:
        with _sparing_other_videos():
            fill_set(runner, self.source, self.name)


@dataclass(frozen=True, kw_only=True, eq=False)
class Tune:
    name: str
    spec: SetSpec
    tuning: Tuning
    cached: bool

    def carry_out(self, runner: Runner) -> None:
        run_tuning(runner, self.tuning)
        with _sparing_other_videos():
            extract_tuned(runner, self.tuning)


@dataclass(frozen=True, kw_only=True, eq=False)
class Train:
    name: str
    settings: Settings
    task: Task
    split: Split
    spec: SetSpec  # of its first set
    needs: tuple[Extract | Tune, ...] = ()
    tunings: tuple[Tuning, ...] = ()  # of an end-to-end run
    path: Path
    stale: str | None  # why the run at `path` is out of date

    @property
    def cached(self) -> bool:
        return self.path.exists() and not self.stale

    def carry_out(self, runner: Runner) -> None:
        runner.each(partial(run_tuning, runner), self.tunings)
        asked = self.settings.to_json()
        seeds, joint = asked.pop("seeds"), asked.pop("end_to_end")
        asked |= {"seed": seeds[0], "seeds": len(seeds), "lookahead": asked.pop("lookahead_s")}
        asked |= {"end_to_end": joint is not None, **(joint or {})}
        asked |= {"study": runner.study.root, "name": self.name}
        runner.run(f"Training {self.name}", [Job(self.name, partial(_train, asked))])

    def run(self) -> Run | None:
        return read_run(self.path)


Step = Extract | Tune | Train


def is_extracted(bank: Bank, name: str, task: Task, jobs: list[FoldJob] | None = None) -> bool:
    """Whether a set holds all the task's videos and, if `jobs` tuned it, holds theirs."""
    if name not in bank:
        return False
    folds = bank[name].folds
    if jobs is not None and [f.exposure for f in folds] != [job.exposure for job in jobs]:
        return False
    return not any(f.gap(video, r.facts) for f in folds for video, r in task.recordings.items())


def _train(asked: dict[str, Any], device: str | None) -> None:
    train(device=device, **asked)


@contextmanager
def _sparing_other_videos() -> Iterator[None]:
    """A bad video stops only the runs that need it: they refuse a set that lacks it."""
    try:
        yield
    except VideoError as error:
        log.warning("%s", error)
