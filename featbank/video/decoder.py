"""Decoding only what the needed frames are made from, and checking what comes out."""

from collections.abc import Collection, Iterator
from itertools import chain, pairwise, zip_longest
from typing import Literal

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from featbank.video.clock import stores_display_times
from featbank.video.doubts import Doubt, check_frame, undamaged
from featbank.video.groups import LAST, MAX_STUB_BYTES, Entry, Group, lags, shown

# These pass over a picture on request, and still read the settings that come with it.
SKIPPING = {"h264", "hevc", "mpeg1video", "mpeg2video"}
MAY_SPLIT_FIELDS = {"h264", "hevc"}  # over two packets, of which neither may be left out
Skip = Literal["DEFAULT", "NONREF", "ALL"]


class Decoder:
    """For one thread at a time. The packets may come from another opening of the file."""

    def __init__(self, container: InputContainer, stream: VideoStream, first: Group) -> None:
        """Decodes the video's first frame, since only that may hold some of the settings."""
        self._codec, self._name = stream.codec_context, stream.codec_context.codec.canonical_name
        self._by_pts, self._lags = stores_display_times(container), lags(container, stream)
        self._may_reorder = self._codec.has_b_frames and not self._lags
        self._codec.thread_count = 1
        packets = chain((entry.packet for entry in first if entry.packet), [None])
        with undamaged():
            frame = next(chain.from_iterable(map(self._codec.decode, packets)), None)
        if frame is None:
            raise Doubt("its first group has no picture")
        self.first_stamp = self._stamp(check_frame(frame))
        self._has_fields = self._may_be_fields(frame)

    def frames(
        self, groups: list[Group], needed: Collection[Entry]
    ) -> Iterator[tuple[Entry, av.VideoFrame]]:
        """The needed frames, in the order shown. Trust none before the last has come."""
        is_reordered = any(b.stamp < a.stamp for group in groups for a, b in pairwise(group))
        # Stamps in the order of decoding may be all that a careless copy kept.
        skipping = (is_reordered or not self._may_reorder) and not self._has_fields
        with undamaged():
            for run in _runs(groups, needed) if skipping else [groups]:
                yield from self._checked(run, needed, skipping)

    def _checked(
        self, run: list[Group], needed: Collection[Entry], skipping: bool
    ) -> Iterator[tuple[Entry, av.VideoFrame]]:
        expected = chain.from_iterable(map(shown, run))
        broken = {entry.stamp for entry in run[0] if entry.leads and entry not in needed}
        has_key = not run[0][0].is_shown  # the video's start, where any decoder starts
        for frame in self._decode(run, needed, skipping):
            stamp, has_key = self._stamp(frame), has_key or frame.key_frame
            if stamp in broken or (stamp == LAST and run[-1][-1].stamp != LAST):
                continue
            check_frame(frame)
            entry = next((e for e in expected if e.stamp == stamp or e in needed), None)
            if entry is None or entry.stamp != stamp:
                raise Doubt("its frames are not those that its packets announce")
            if skipping and self._may_be_fields(frame):
                raise Doubt("it turns interlaced")
            if entry in needed:
                if not (has_key or entry.leads) or (frame.duration or 0) != entry.duration:
                    raise Doubt("a frame is not as its packet says")
                yield entry, frame
        if any(entry in needed for entry in expected):
            raise Doubt("a frame is missing")

    def _decode(
        self, run: list[Group], needed: Collection[Entry], skipping: bool
    ) -> Iterator[av.VideoFrame]:
        self._codec.flush_buffers()
        entries = list(chain.from_iterable(run))
        last = max((place for place, entry in enumerate(entries) if entry in needed), default=-1)
        for place, entry in enumerate(entries):
            skip: Skip = "DEFAULT"
            if skipping and place > last:
                if self._name not in SKIPPING:
                    break
                skip = "ALL"
            elif skipping and entry not in needed and self._may_skip(entry):
                skip = "NONREF"
            if entry.packet is not None:
                self._codec.skip_frame = skip
                yield from self._codec.decode(entry.packet)
        yield from self._codec.decode(None)

    def _may_skip(self, entry: Entry) -> bool:
        """To skip more than its stubs would shift the packed B-frames of MPEG-4."""
        return self._name in SKIPPING or (self._lags and entry.size <= MAX_STUB_BYTES)

    def _may_be_fields(self, frame: av.VideoFrame) -> bool:
        return frame.interlaced_frame and self._name in MAY_SPLIT_FIELDS

    def _stamp(self, frame: av.VideoFrame) -> int:
        stamp = frame.pts if self._by_pts else frame.dts
        return LAST if stamp is None else stamp


def _runs(groups: list[Group], needed: Collection[Entry]) -> Iterator[list[Group]]:
    """Stretches to decode afresh, each only as far as its last needed frame.

    The last group always follows on, so that a seam there tests its key frame.
    """
    run: list[Group] = []
    for group, following in zip_longest(groups, groups[1:]):
        run.append(group)
        if following is None or not (
            following is groups[-1]
            or group[-1] in needed
            or any(entry.leads and entry in needed for entry in following)
        ):
            yield run
            run = []
