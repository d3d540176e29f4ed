"""Showing a schedule, and carrying it out."""

import logging
from dataclasses import dataclass
from threading import Event

from featbank.errors import in_words
from featbank.jobs.runner import Devices, Runner, device_names
from featbank.study.folder import Study
from heads.comparison.planning import Schedule
from heads.comparison.steps import Step, Train

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Planned:
    step: str  # extract, tune or train
    name: str  # of the set or run
    cached: bool
    estimate_s: float | None  # None where it cannot be told

    @property
    def state(self) -> str:
        return "cached" if self.cached else f"to do, {_roughly(self.estimate_s)}"


def describe(schedule: Schedule, study: Study, device: Devices, *, slurm: bool) -> list[Planned]:
    """Times are for one device of this machine, which says nothing of a cluster's."""
    timed = None
    if not slurm and not all(step.cached for step in schedule.steps):
        from featbank.devices import find_devices  # only now is torch worth importing

        timed = find_devices(device_names(device))[0]
    return [
        Planned(type(step).__name__.lower(), step.name, step.cached, _estimate(step, study, timed))
        for step in schedule.steps
    ]


def plan_lines(plan: list[Planned]) -> list[str]:
    todo = [step for step in plan if not step.cached]
    width = max((len(step.state) for step in plan), default=0)
    total_s = sum(step.estimate_s or 0 for step in todo)
    return [
        *(f"{step.state:<{width}}  {step.step:<8}{step.name}" for step in plan),
        f"{len(plan) - len(todo)} of {len(plan)} steps are cached."
        + f" The rest take {_roughly(total_s)} on one device of this machine." * bool(total_s),
    ]


def carry_out(schedule: Schedule, runner: Runner) -> dict[Step, str]:
    """Do what is not cached. Gives the error of each step that failed, or needed one that did."""
    failures: dict[Step, str] = {}
    todo = [step for step in schedule.steps if not step.cached]
    ended = {step: Event() for step in todo}

    def take(step: Step) -> None:
        needs = [need for need in step.needs if need in ended] if isinstance(step, Train) else []
        for need in needs:
            ended[need].wait()
        if errors := [failures[need] for need in needs if need in failures]:
            failures[step] = errors[0]
            return
        log.info("Step %d of %d: %s", todo.index(step) + 1, len(todo), step.name)
        try:
            step.carry_out(runner)
        except Exception as error:  # whatever stops one model must not stop the others
            failures[step] = in_words(error)
            log.warning("%s failed. %s", step.name, failures[step])
        except BaseException:
            failures[step] = "Interrupted."
            raise
        finally:
            ended[step].set()

    runner.each(take, todo)
    return failures


def _estimate(step: Step, study: Study, device: str | None) -> float | None:
    if step.cached:
        return 0.0
    if device is None:
        return None
    from heads.comparison.estimate import estimate_s

    try:
        return estimate_s(step, study, device)
    except Exception:  # a network that cannot be built fails at its own step, with its message
        return None


def _roughly(seconds: float | None) -> str:
    if seconds is None:
        return "time unknown"
    for unit, length_s in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length_s:
            return f"about {seconds / length_s:.0f} {unit}"
    return f"about {seconds:.0f} s"
