"""A video cut at key frames, into pieces that any decoder can take.

Each piece runs on into the next for one frame, the seam, which both must decode alike.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import av
import numpy as np

from featbank.geometry import Geometry
from featbank.video.decoder import Decoder
from featbank.video.doubts import Doubt
from featbank.video.groups import ENTRY_BYTES, Entry, Group
from featbank.video.picture import Converter, Pictures

# A piece ends at the first key frame after this many pictures or bytes. A seam costs two frames.
PIECE_PICTURES, PIECE_BYTES = 48, 2**24
LONE_PICTURES = 192  # for one thread, which has nobody to share with
MAX_PICTURE_BYTES = 2**26  # in one group


@dataclass(frozen=True)
class Piece:
    groups: list[Group]  # the last only as far as its seam, if another piece follows
    own: set[Entry]  # the needed frames that no other piece gives
    seams: tuple[Entry | None, Entry | None]
    size: int  # in bytes, with its pictures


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


def pieces_of(
    groups: Iterable[Group], geometries: Sequence[Geometry], threads: int
) -> Iterator[Piece]:
    """They start small and double, so that the first samples come soon."""
    picture_bytes = sum(3 * geometry.height * geometry.width for geometry in geometries)
    most = PIECE_PICTURES if threads > 1 else LONE_PICTURES
    held: list[Group] = []
    start, pictures, size, before = None, 0, 0, 0
    for group in groups:
        is_full = pictures >= min(most, max(before, 1)) or size >= PIECE_BYTES
        if is_full and (seam := _seam(group)):
            end = max(place for place, e in enumerate(group) if e.leads or e is seam)
            yield _piece([*held, group[: end + 1]], start, seam, size)
            held, start, pictures, size, before = [], seam, 0, 0, before + pictures
        held.append(group)
        count = sum(entry.samples > 0 for entry in group)
        pictures += count
        size += count * picture_bytes + sum(entry.size + ENTRY_BYTES for entry in group)
        if count * picture_bytes > MAX_PICTURE_BYTES or size > 4 * MAX_PICTURE_BYTES:
            raise Doubt("a piece would take too much memory")
    yield _piece(held, start, None, size)


def _seam(group: Group) -> Entry | None:
    """The first frame that is predicted from the key frame, or else that itself."""
    return next((e for e in [*group[1:], group[0]] if e.is_shown and not e.leads), None)


def _piece(groups: list[Group], start: Entry | None, end: Entry | None, size: int) -> Piece:
    """Frames that lead a key frame belong to the piece before it."""
    entries = set(chain.from_iterable(groups))
    if start:
        entries -= {entry for entry in groups[0] if entry.leads}
    if end:
        entries -= {entry for entry in groups[-1] if not entry.leads}
    return Piece(groups, {entry for entry in entries if entry.is_needed}, (start, end), size)


def worker_of(
    decoder: Decoder, geometries: Sequence[Geometry], layout: str | None = None
) -> Worker:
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
