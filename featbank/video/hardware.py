"""NVDEC as one more worker beside the cores, for as long as it is right and faster than one."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Semaphore
from typing import Generic, TypeVar

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.video.stream import VideoStream

log = logging.getLogger(__name__)
Task = TypeVar("Task")
Result = TypeVar("Result")

EXACT = {"h264", "hevc", "vp9"}  # their standards fix every bit of every picture
MIN_PIXELS = 1280 * 720  # smaller frames decode fast enough on the cores
MIN_S = 120  # a session is slow to start
THREADS_PER_SESSION = 8
_free = Semaphore(2)  # each takes memory on the GPU, beside the backbone


@contextmanager
def sessions(
    gpu: int | None, container: InputContainer, stream: VideoStream, threads: int
) -> Iterator[list[HWAccel]]:
    """The video's share of this process's sessions, which may be none."""
    gains = (
        stream.codec_context.codec.canonical_name in EXACT
        and stream.width * stream.height >= MIN_PIXELS
        and (container.duration or 0) >= MIN_S * av.time_base
    )
    with ExitStack() as stack:
        found = []
        for _ in range(0, threads, THREADS_PER_SESSION):
            if gpu is not None and gains and _free.acquire(blocking=False):
                stack.callback(_free.release)
                found.append(HWAccel("cuda", str(gpu), allow_software_fallback=False))
        yield found


class Assisted(Generic[Task, Result]):
    """Does its first task both ways. At any fault of the GPU, it goes on as a plain worker."""

    def __init__(
        self, hire: Callable[[HWAccel | None], Callable[[Task], Result]], hardware: HWAccel
    ) -> None:
        self._hire, self._hardware = hire, hardware
        self._plain: Callable[[Task], Result] | None = None
        self._fast: Callable[[Task], Result] | None = None

    def __call__(self, task: Task) -> Result:
        if self._plain is None:
            self._plain = self._hire(None)
            expected, plain_s = _timed(self._plain, task)
            with self._or_give_up():
                self._fast = self._hire(self._hardware)
                found, fast_s = _timed(self._fast, task)
                if found != expected:
                    raise RuntimeError("its frames differ")
                if fast_s > plain_s:
                    raise RuntimeError("it is slower than one core")
            return expected
        if self._fast is not None:
            with self._or_give_up():
                return self._fast(task)
        return self._plain(task)

    @contextmanager
    def _or_give_up(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a driver can fail in any way
            log.debug("Decoding without the GPU: %s", error)
            self._fast = None


def _timed(work: Callable[[Task], Result], task: Task) -> tuple[Result, float]:
    started = time.perf_counter()
    return work(task), time.perf_counter() - started
