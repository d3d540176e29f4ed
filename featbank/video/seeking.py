"""Samples from anywhere in a video, without decoding it from its start each time."""

import zlib
from array import array
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from itertools import pairwise
from threading import Lock

from av.container import InputContainer
from av.video.stream import VideoStream

from featbank.video.container import open_video
from featbank.video.decoder import Decoder
from featbank.video.doubts import Doubt, undamaged
from featbank.video.footage import Footage, Frames
from featbank.video.groups import LAST, Group, groups_of
from featbank.video.packets import Packets
from featbank.video.picture import Converter

MARGINS_S = (0, 2, 30)  # to seek ahead of a frame, since a seek may land past its key frame


class Seeker:
    """The first read decodes the whole video, and notes each sample's stamp and checksum.

    Later reads seek by the stamp, and believe only what has the checksum. Any thread may read.
    """

    def __init__(self, video: Footage) -> None:
        self._video, self._lock = video, Lock()
        self._stamps, self._checksums = array("q"), array("I")

    def read(self, wanted: Collection[int]) -> dict[int, Frames]:
        """By index. One past the end gives the last sample."""
        with self._lock:
            if not self._checksums:
                return self._note(wanted)
        last = len(self._checksums) - 1
        missing, found = {min(index, last) for index in wanted}, {}
        if self._stamps:
            with suppress(Doubt):
                for index, frame in self._seek(missing):
                    found[index] = frame
        if missing := missing - found.keys():
            with closing(self._video.decode()) as frames:
                numbered = zip(range(max(missing) + 1), frames, strict=False)
                found |= {index: frame for index, frame in numbered if index in missing}
        return {index: found[min(index, last)] for index in wanted}

    def _note(self, wanted: Collection[int]) -> dict[int, Frames]:
        stamps, checksums, found = array("q"), array("I"), {}
        for index, (stamp, (frame,)) in enumerate(self._video.decode_as([self._video.geometry])):
            checksums.append(zlib.crc32(frame.data))
            if stamp is not None:
                stamps.append(stamp)
            if index in wanted:
                found[index] = frame
        if len(stamps) == len(checksums) and all(a <= b for a, b in pairwise(stamps)):
            self._stamps = stamps
        self._checksums = checksums
        return {index: found.get(index, frame) for index in wanted}

    def _seek(self, indices: Collection[int]) -> Iterator[tuple[int, Frames]]:
        geometry, waiting = self._video.geometry, dict[int, list[int]]()
        for index in sorted(indices):
            waiting.setdefault(self._stamps[index], []).append(index)
        convert = Converter(geometry.height, geometry.width, geometry.crop)

        def decode(groups: list[Group], *, with_leading: bool) -> Iterator[tuple[int, Frames]]:
            needed = {entry for group in groups for entry in group if entry.stamp in waiting}
            needed -= {entry for entry in groups[0] if entry.leads and not with_leading}
            with suppress(Doubt):
                for entry, frame in decoder.frames(groups, needed):
                    picture, showing = convert(frame), waiting.get(entry.stamp)
                    if showing and zlib.crc32(picture.data) == self._checksums[showing[0]]:
                        yield from ((index, picture) for index in waiting.pop(entry.stamp))

        with open_video(self._video.path) as (container, stream), undamaged():
            first = next(self._groups(container, stream), [])
            decoder = Decoder(container, stream, first)
            yield from decode([first], with_leading=True)
            for stamp in list(waiting):
                for margin_s in MARGINS_S:
                    if stamp in waiting and (
                        groups := self._at(stamp, margin_s, container, stream)
                    ):
                        yield from decode(groups, with_leading=False)
                if stamp in waiting:
                    return

    def _at(
        self, stamp: int, margin_s: int, container: InputContainer, stream: VideoStream
    ) -> list[Group]:
        """The group with this stamp, led by the one before if its frame may need that."""
        near = stamp if stamp != LAST else max(set(self._stamps) - {LAST}, default=0)
        container.seek(max(near - margin_s // Fraction(stream.time_base or 1), 0), stream=stream)
        before: list[Group] = []
        for group in self._groups(container, stream):
            if entry := next((entry for entry in group if entry.stamp == stamp), None):
                return [*before, group] if entry.leads else [group]
            if group[0].stamp > stamp:
                break
            before = [group]
        return []

    def _groups(self, container: InputContainer, stream: VideoStream) -> Iterator[Group]:
        return groups_of(Packets(self._video.path, container, stream), container, stream)
