"""The three kinds of work that a comparison asks for. Each knows whether it is cached."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from featbank.bank import Bank, SetSpec
from featbank.errors import FeatbankError, VideoError
from featbank.extraction import extract
from featbank.splits import Split
from featbank.study.dataset import Task
from featbank.study.folder import Study
from featbank.tuning.planning import Job, Tuning
from featbank.tuning.running import run_tuning
from heads.runs import Run
from heads.settings import Settings
from heads.training import train

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, eq=False)
class Extract:
    name: str
    spec: SetSpec
    options: dict[str, Any]  # of the backbone
    cached: bool

    def carry_out(self, study: Study, device: str | None) -> None:
        _extract(study=study.root, name=self.name, device=device, **self.options)


@dataclass(frozen=True, kw_only=True, eq=False)
class Tune:
    name: str
    spec: SetSpec
    tuning: Tuning
    cached: bool

    def carry_out(self, study: Study, device: str | None) -> None:
        run_tuning(self.tuning, study, device)
        grid, views = self.spec.grid, self.spec.views
        _extract(study=study.root, weights=self.name, grid=grid, views=views, device=device)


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

    def carry_out(self, study: Study, device: str | None) -> None:
        asked = self.settings.to_json()
        seeds, joint = asked.pop("seeds"), asked.pop("end_to_end")
        asked |= {"seed": seeds[0], "seeds": len(seeds), "lookahead": asked.pop("lookahead_s")}
        asked |= {"end_to_end": joint is not None, **(joint or {})}
        train(study=study.root, name=self.name, device=device, **asked)

    def run(self) -> Run | None:
        return read_run(self.path)


Step = Extract | Tune | Train


def read_run(path: Path) -> Run | None:
    """None if no run can be read there. Training says what is wrong with a damaged one."""
    try:
        return Run(path)
    except FeatbankError:
        return None


def is_extracted(bank: Bank, name: str, task: Task, jobs: list[Job] | None = None) -> bool:
    """Whether a set holds all the task's videos and, if `jobs` tuned it, holds theirs."""
    if name not in bank:
        return False
    folds = bank[name].folds
    if jobs is not None and [f.exposure for f in folds] != [job.exposure for job in jobs]:
        return False
    return not any(f.gap(video, r.facts) for f in folds for video, r in task.recordings.items())


def _extract(**options: Any) -> None:
    """A bad video stops only the runs that need it: they refuse a set that lacks it."""
    try:
        extract(**options)
    except VideoError as error:
        log.warning("%s", error)
