"""One video on several threads: cut at key frames, decoded in pieces, and joined in order.

Nothing seeks: one thread reads the packets, and hands them out. Each piece runs on into the next
for one frame, the seam, which both must decode alike.
"""

import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import chain
from pathlib import Path
from queue import Empty, SimpleQueue

import av
import numpy as np
from av.codec.hwaccel import HWAccel

from featbank.geometry import Geometry
from featbank.video.clock import Clock
from featbank.video.container import open_video
from featbank.video.decoder import Decoder
from featbank.video.doubts import Doubt
from featbank.video.facts import Reading
from featbank.video.groups import ENTRY_BYTES, Entry, Group, groups_of, with_samples
from featbank.video.hardware import Assisted, sessions
from featbank.video.packets import Packets
from featbank.video.picture import Converter, Pictures

# A piece ends at the first key frame after this many pictures or bytes. A seam costs two frames.
PIECE_PICTURES, PIECE_BYTES = 48, 2**24
LONE_PICTURES = 192  # for one thread, which has nobody to share with
MAX_PICTURE_BYTES = 2**26  # in one group

Sample = tuple[int | None, Pictures]  # with its frame's stamp, if seeking may find that again


@dataclass(frozen=True)
class Piece:
    groups: list[Group]  # the last only as far as its seam, if another piece follows
    own: set[Entry]  # the needed frames that no other piece gives
    seams: tuple[Entry | None, Entry | None]


@dataclass(frozen=True)
class Decoded:
    pictures: list[tuple[Entry, Pictures]]
    seams: list[int | None]  # a checksum of each

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Decoded)
            and self.seams == other.seams
            and all(
                all(map(np.array_equal, ours, theirs))
                for (_, ours), (_, theirs) in zip(self.pictures, other.pictures, strict=True)
            )
        )


Worker = Callable[[Piece], Decoded]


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
            return _worker(other, geometries, stream.codec_context.pix_fmt if hardware else None)

        helpers = stack.enter_context(sessions(gpu, container, stream, threads))
        workers = [_worker(decoder, geometries), *(Assisted(hire, h) for h in helpers)]
        planned = with_samples(chain([first], groups), clock, fps)
        pieces = _pieces(planned, geometries, PIECE_PICTURES if threads > 1 else LONE_PICTURES)
        pool = ThreadPoolExecutor(count := threads + len(helpers))
        try:
            seam = None
            for decoded in _ahead(pool, partial(_work, _queue(workers), hire), pieces, count):
                if decoded.seams[0] != seam:
                    raise Doubt("two pieces differ at their seam")
                seam = decoded.seams[1]
                for entry, pictures in decoded.pictures:
                    for _ in range(entry.samples):
                        yield entry.stamp, [picture.copy() for picture in pictures]
        finally:
            pool.shutdown(cancel_futures=True)
        packets.check_whole(clock.end_s, accept_truncated=reading.accept_truncated)


def _pieces(groups: Iterable[Group], geometries: Sequence[Geometry], most: int) -> Iterator[Piece]:
    """They start small and double, so that the first samples come soon."""
    picture_bytes = sum(3 * geometry.height * geometry.width for geometry in geometries)
    held: list[Group] = []
    start, pictures, size, before = None, 0, 0, 0
    for group in groups:
        is_full = pictures >= min(most, max(before, 1)) or size >= PIECE_BYTES
        if is_full and (seam := _seam(group)):
            end = max(place for place, e in enumerate(group) if e.leads or e is seam)
            yield _piece([*held, group[: end + 1]], start, seam)
            held, start, pictures, size, before = [], seam, 0, 0, before + pictures
        held.append(group)
        count = sum(entry.samples > 0 for entry in group)
        pictures += count
        size += count * picture_bytes + sum(entry.size + ENTRY_BYTES for entry in group)
        if count * picture_bytes > MAX_PICTURE_BYTES or size > 4 * MAX_PICTURE_BYTES:
            raise Doubt("a piece would take too much memory")
    yield _piece(held, start, None)


def _seam(group: Group) -> Entry | None:
    """The first frame that is predicted from the key frame, or else that itself."""
    return next((e for e in [*group[1:], group[0]] if e.is_shown and not e.leads), None)


def _piece(groups: list[Group], start: Entry | None, end: Entry | None) -> Piece:
    """Frames that lead a key frame belong to the piece before it."""
    entries = set(chain.from_iterable(groups))
    if start:
        entries -= {entry for entry in groups[0] if entry.leads}
    if end:
        entries -= {entry for entry in groups[-1] if not entry.leads}
    return Piece(groups, {entry for entry in entries if entry.is_needed}, (start, end))


def _worker(decoder: Decoder, geometries: Sequence[Geometry], layout: str | None = None) -> Worker:
    """A GPU lays pixels out in its own way, so its frames are put back into `layout`."""
    converters = [Converter(g.height, g.width, g.crop) for g in geometries]

    def decode(piece: Piece) -> Decoded:
        pictures, checksums = [], {}
        for entry, found in decoder.frames(piece.groups, piece.own | {*filter(None, piece.seams)}):
            frame = found.reformat(format=layout, threads=1) if layout else found
            if entry in piece.seams:
                checksums[entry] = _checksum(frame)
            if entry.samples and entry in piece.own:
                pictures.append((entry, [convert(frame) for convert in converters]))
        return Decoded(pictures, [checksums[seam] if seam else None for seam in piece.seams])

    return decode


def _checksum(frame: av.VideoFrame) -> int:
    return zlib.crc32(Converter(frame.height, frame.width)(frame).data)


def _queue(workers: list[Worker]) -> SimpleQueue[Worker]:
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)
    return idle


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
    started: deque[Future[Decoded]] = deque()
    for piece in pieces:
        started.append(pool.submit(work, piece))
        while started and (len(started) > threads * 3 // 2 or started[0].done()):
            yield started.popleft().result()
    while started:
        yield started.popleft().result()
