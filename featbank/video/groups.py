"""Which packets the samples show, worked out before any is decoded.

A group is a key frame and the packets up to the next. Each packet is expected to give the frame
with its own stamp; the decoder checks that it does.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from operator import attrgetter
from typing import Any

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from featbank.video.clock import Clock, stores_display_times
from featbank.video.doubts import Damage, Doubt

# Those that keep nothing but their settings past a key frame.
CODECS = {"h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4", "vp8", "vp9", "av1"}
CODECS |= {"mjpeg", "prores", "dnxhd", "dvvideo"}
MAX_GROUP_BYTES = 2**26
ENTRY_BYTES = 1024  # in memory, beside its data
LAGGING_LEAD = 5  # a key frame's packet and up to four B-frames
MAX_STUB_BYTES = 19  # MPEG-4 may pack a B-frame with the frame before, and leave a stub
LAST = 2**63 - 1  # stands for the stamp of a frame that comes out after the last packet


@dataclass(slots=True, eq=False)
class Entry:
    """A packet, and the frame that it should give."""

    packet: "av.Packet[Any] | None"
    stamp: int
    duration: int
    size: int = 0
    is_shown: bool = True  # an edit list hides some
    leads: bool = False  # shown before its group's key frame, so it may need the group before
    samples: int = 0
    is_needed: bool = False  # for its samples, or because other frames are timed from it


Group = list[Entry]  # in the order of decoding


def lags(container: InputContainer, stream: VideoStream) -> bool:
    """In an AVI with B-frames, a frame has the stamp of the packet at which it comes out."""
    return not stores_display_times(container) and stream.codec_context.has_b_frames


def groups_of(
    packets: Iterable["av.Packet[Any]"], container: InputContainer, stream: VideoStream
) -> Iterator[Group]:
    codec, lagging = stream.codec_context.codec.canonical_name, lags(container, stream)
    if codec not in CODECS or (lagging and codec != "mpeg4"):
        raise Doubt(f"it is {codec} in {container.format.name}")
    by_pts, size = stores_display_times(container), 0
    group: Group = []
    for packet in packets:
        if (stamp := packet.pts if by_pts else packet.dts) is None:
            raise Doubt("a packet has no stamp")
        if packet.is_corrupt:
            raise Damage("a packet is corrupt")
        # Decoding cannot start at a hidden key frame, since that could not be checked.
        is_key = packet.is_keyframe and not packet.is_discard
        is_stub = lagging and packet.size <= MAX_STUB_BYTES
        if is_key and not is_stub and any(entry.is_shown for entry in group):
            yield group
            group, size = [], 0
        if (size := size + packet.size + ENTRY_BYTES) > MAX_GROUP_BYTES:
            raise Doubt("its key frames are too far apart")
        leads = len(group) < LAGGING_LEAD if lagging else bool(group) and stamp < group[0].stamp
        is_shown = not packet.is_discard
        group.append(Entry(packet, stamp, packet.duration or 0, packet.size, is_shown, leads))
    if group and lagging:
        group.append(Entry(None, LAST, group[-1].duration, leads=len(group) < LAGGING_LEAD))
    if group:
        yield group


def shown(group: Group) -> list[Entry]:
    return sorted((entry for entry in group if entry.is_shown), key=attrgetter("stamp"))


def with_samples(groups: Iterable[Group], clock: Clock, fps: Fraction) -> Iterator[Group]:
    """Each group, once it is known how many samples show each of its frames."""
    per_tick = fps / clock.ticks_per_s
    top, bottom, done = per_tick.numerator, per_tick.denominator, 0
    waiting: Group = []
    last = None
    for group in groups:
        for entry in shown(group):
            origin = clock.origin
            time = clock.tick(None if entry.stamp == LAST else entry.stamp, entry.duration)
            entry.is_needed = is_reset = clock.origin != origin
            if last is not None:
                if entry.stamp <= last.stamp and not is_reset:
                    raise Doubt("its stamps step back")
                last.samples = max(-((clock.slack - time) * top // bottom) - done, 0)
                last.is_needed |= is_reset or last.samples > 0
                done += last.samples
            last = entry
        if waiting:
            yield waiting
        waiting = group
    if last is not None:
        last.samples, last.is_needed = max(math.ceil(clock.end_s * fps) - done, 0), True
        yield waiting
