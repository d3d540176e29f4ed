"""Seeing jobs through in other processes: showing their progress, and redoing those that die."""

import itertools
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from threading import Event
from typing import Any, Protocol

from featbank.errors import FeatbankError
from featbank.files import slug
from featbank.jobs.ticket import Outcome, Ticket, Work
from featbank.progress import Bar, changing_bar

log = logging.getLogger(__name__)


class Slot(Protocol):
    """A place for one job at a time."""

    poll_s: float
    log_path: Path
    state: str  # in words

    def start(self, ticket: Ticket) -> None: ...

    def has_ended(self) -> bool: ...

    def stop(self) -> None:
        """End the job, if there is one. The slot can start another."""

    def close(self) -> None: ...


class Stopped(BaseException):
    """The job is no longer wanted. Like Ctrl-C, this is no failure of its own."""


class Pool:
    def __init__(self, slots: Sequence[Slot], folder: Path, retries: int, closed: Event) -> None:
        self._slots, self._folder, self._retries, self._closed = slots, folder, retries, closed
        self._threads, self._numbers = ThreadPoolExecutor(len(slots)), itertools.count(1)
        self._relayed: set[str] = set()
        self._free: SimpleQueue[Slot] = SimpleQueue()
        for slot in slots:
            self._free.put(slot)

    def submit(self, name: str, work: Work, given_up: Event) -> Future[Any]:
        def check_is_wanted() -> None:
            if given_up.is_set() or self._closed.is_set():
                raise Stopped

        check_is_wanted()
        return self._threads.submit(self._see_through, name, work, check_is_wanted)

    def close(self) -> None:
        """Once `closed` is set."""
        self._threads.shutdown()
        for slot in self._slots:
            slot.close()

    def _see_through(self, name: str, work: Work, check_is_wanted: Callable[[], None]) -> Any:
        slot = self._free.get()
        try:
            for left in reversed(range(self._retries + 1)):
                outcome = self._attempt(slot, name, work, check_is_wanted)
                if outcome.error is None:
                    log.info("%s: done.", name)
                    return outcome.result
                where = f"The log of {name} is {slot.log_path}"
                if outcome.is_users:
                    raise FeatbankError(f"{outcome.error}\n{where}")
                slot.stop()
                if left:
                    log.warning("%s failed (%s). Starting it again.", name, outcome.error)
            raise FeatbankError(
                f"{name} failed ({outcome.error}). Giving up after attempt {self._retries + 1}. "
                f"Finished work is saved; the same command goes on.\n{where}"
            )
        finally:
            self._free.put(slot)

    def _attempt(
        self, slot: Slot, name: str, work: Work, check_is_wanted: Callable[[], None]
    ) -> Outcome:
        check_is_wanted()
        ticket = Ticket(self._folder / f"{next(self._numbers)}-{slug(name)}")
        try:
            ticket.write("work", work)
            slot.start(ticket)
            with changing_bar() as show:
                while True:
                    # In this order, nothing that the job wrote before its end is missed.
                    has_ended, outcome, status = slot.has_ended(), ticket.outcome(), ticket.status()
                    self._relay(status.notices)
                    check_is_wanted()
                    if outcome or has_ended:
                        return outcome or Outcome(error=slot.state)
                    bar = status.bar or Bar()
                    show(bar._replace(title=f"  {name} [{slot.state}] {bar.title}"))
                    self._closed.wait(slot.poll_s)
        except BaseException:
            slot.stop()
            raise
        finally:
            ticket.discard()

    def _relay(self, notices: Sequence[tuple[int, str]]) -> None:
        """What every job has to say is said once."""
        for level, message in notices:
            if message not in self._relayed:
                self._relayed.add(message)
                log.log(level, "%s", message)
