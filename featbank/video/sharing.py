"""One video on several threads. Nothing seeks: one reads the packets, and hands out pieces."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from fractions import Fraction
from functools import partial
from itertools import chain
from pathlib import Path
from queue import Empty, SimpleQueue

from av.codec.hwaccel import HWAccel

from featbank.geometry import Geometry
from featbank.video.clock import Clock
from featbank.video.container import open_video
from featbank.video.decoder import Decoder
from featbank.video.doubts import Doubt
from featbank.video.facts import Reading
from featbank.video.groups import groups_of, with_samples
from featbank.video.hardware import Assisted, sessions
from featbank.video.packets import Packets
from featbank.video.picture import Pictures
from featbank.video.pieces import Decoded, Piece, Worker, pieces_of, worker_of

MAX_AHEAD_BYTES = 2**29
Sample = tuple[int | None, Pictures]  # with its frame's stamp, if seeking may find that again


def in_pieces(
    path: Path,
    reading: Reading,
    fps: Fraction,
    geometries: Sequence[Geometry],
    threads: int,
    gpu: int | None,
) -> Generator[Sample]:
    """Every sample, until there is a Doubt. Those given before it are right."""
    with open_video(path) as (container, stream), ExitStack() as stack:
        clock, packets = Clock(container, stream), Packets(path, container, stream)
        groups = groups_of(packets, container, stream)
        first = next(groups, [])
        decoder = Decoder(container, stream, first)
        for entry in first:  # a capture may start with frames that lack the group before
            entry.is_shown &= entry.stamp >= decoder.first_stamp

        def hire(hardware: HWAccel | None = None) -> Worker:
            other = Decoder(*stack.enter_context(open_video(path, hardware)), first)
            return worker_of(other, geometries, stream.codec_context.pix_fmt if hardware else None)

        helpers = stack.enter_context(sessions(gpu, container, stream, threads))
        idle: SimpleQueue[Worker] = SimpleQueue()
        idle.put(worker_of(decoder, geometries))
        for helper in helpers:
            idle.put(Assisted(hire, helper))
        planned = with_samples(chain([first], groups), clock, fps)
        pieces = pieces_of(planned, geometries, threads)
        pool = ThreadPoolExecutor(count := threads + len(helpers))
        try:
            seam = None
            for decoded in _ahead(pool, partial(_work, idle, hire), pieces, count):
                if decoded.seams[0] != seam:
                    raise Doubt("two pieces differ at their seam")
                seam = decoded.seams[1]
                for entry, pictures in decoded.pictures:
                    for _ in range(entry.samples):
                        yield entry.stamp, [picture.copy() for picture in pictures]
        finally:
            pool.shutdown(cancel_futures=True)
        packets.check_whole(clock.end_s, accept_truncated=reading.accept_truncated)


def _work(idle: SimpleQueue[Worker], hire: Callable[[], Worker], piece: Piece) -> Decoded:
    try:
        worker = idle.get_nowait()
    except Empty:
        worker = hire()
    decoded = worker(piece)
    idle.put(worker)
    return decoded


def _ahead(
    pool: ThreadPoolExecutor, work: Worker, pieces: Iterable[Piece], threads: int
) -> Iterator[Decoded]:
    """In order, with enough pieces under way that a slow one leaves no thread idle."""
    started: deque[tuple[Future[Decoded], int]] = deque()
    for piece in pieces:
        started.append((pool.submit(work, piece), piece.size))
        while started and (
            started[0][0].done()
            or len(started) > threads * 3 // 2
            or sum(size for _, size in started) > MAX_AHEAD_BYTES
        ):
            yield started.popleft()[0].result()
    while started:
        yield started.popleft()[0].result()
