"""A source's frames, read on a thread of their own so that a slow model never holds it up."""

import math
import time
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from fractions import Fraction
from queue import Empty, Full, Queue
from threading import Event, Thread

from featbank.video.sampling import Shown

WAITING = 64  # frames. Beyond these, the source has to wait
POLL_S = 0.05


class Feed:
    """Gives each frame that settles a sample at one of `rates`, with the time that it came.

    `paced` holds each frame of a recording back until its time. Setting `stop` ends the feed.
    """

    def __init__(
        self, shown: Generator[Shown], rates: Sequence[Fraction], stop: Event, *, paced: bool
    ) -> None:
        self._queue: Queue[tuple[Shown, float]] = Queue(WAITING)
        self._stop, self._closed = stop, Event()
        self._error: Exception | None = None
        self._reader = Thread(target=self._read, args=(shown, rates, paced), daemon=True)
        self._reader.start()

    @property
    def has_newer(self) -> bool:
        return not self._queue.empty()

    def __iter__(self) -> Generator[tuple[Shown, float]]:
        """After the last frame, raises whatever broke the source."""
        while not self._stop.is_set() and (self._reader.is_alive() or self.has_newer):
            with suppress(Empty):
                yield self._queue.get(timeout=POLL_S)
        if self._error:
            raise self._error

    def close(self) -> None:
        self._closed.set()
        self._reader.join()

    def _read(self, frames: Generator[Shown], rates: Sequence[Fraction], paced: bool) -> None:
        started, counts = time.monotonic(), [0] * len(rates)
        try:
            with closing(frames):
                for frame, until_s in frames:
                    if self._closed.is_set():
                        return
                    due = [math.ceil(until_s * rate) for rate in rates]
                    if any(now > before for now, before in zip(due, counts, strict=True)):
                        came = started + float(until_s) if paced else time.monotonic()
                        self._closed.wait(came - time.monotonic())
                        self._put((frame, until_s), came)
                        counts = due
        except Exception as error:  # for the thread that iterates
            self._error = error

    def _put(self, shown: Shown, came: float) -> None:
        while not self._closed.is_set():
            with suppress(Full):
                return self._queue.put((shown, came), timeout=POLL_S)
        return None
