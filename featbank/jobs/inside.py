"""What runs inside a job's process."""

import json
import logging
import os
import signal
import traceback
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Thread

from featbank.errors import FeatbankError, in_words
from featbank.jobs.ticket import Outcome, Status, Ticket
from featbank.progress import latest_bar, stderr

REPORT_EVERY_S = 1.0


def serve() -> None:
    """As a local worker: carry out each ticket that comes on stdin."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command hears Ctrl-C too, and ends us
    lines: SimpleQueue[bytes] = SimpleQueue()
    # On Windows, libraries hang as they load while a thread waits on stdin itself.
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def listen() -> None:
        for line in pipe:
            lines.put(line)
        os._exit(1)  # the command was killed, and its jobs must not hold on to their GPUs

    Thread(target=listen, daemon=True).start()
    while True:
        folder, device = json.loads(lines.get())
        carry_out(Ticket(Path(folder)), device)


def carry_out(ticket: Ticket, device: str) -> Outcome:
    reporter = _Reporter(ticket)
    for package in ("featbank", "heads"):
        logging.getLogger(package).handlers = [reporter]
        logging.getLogger(package).setLevel(logging.INFO)
    stderr.print(f"Job {ticket.folder.name}, on {device}.")
    try:
        outcome = Outcome(result=ticket.work()(device))
    except Exception as error:
        traceback.print_exc()
        outcome = Outcome(error=in_words(error), is_users=isinstance(error, FeatbankError))
    finally:
        reporter.finish()
    ticket.write("outcome", outcome)
    return outcome


class _Reporter(logging.Handler):
    """Keeps a ticket's status up to date."""

    def __init__(self, ticket: Ticket) -> None:
        super().__init__()
        self._ticket, self._finished = ticket, Event()
        self._notices: list[tuple[int, str]] = []
        self._thread = Thread(target=self._report, daemon=True)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(record.getMessage())
        self._notices.append((record.levelno, record.getMessage()))

    def finish(self) -> None:
        self._finished.set()
        self._thread.join()

    def _report(self) -> None:
        written, is_last = Status(), False
        while not is_last:
            is_last = self._finished.wait(REPORT_EVERY_S)
            if (status := Status(bar=latest_bar(), notices=tuple(self._notices))) != written:
                with suppress(OSError):  # Windows cannot replace a file while it is being read
                    self._ticket.write("status", status)
                    written = status
