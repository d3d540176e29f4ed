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

MARGINS_S = (0, 2, 30)  # a broadcast has no index, so a seek may land after the key frame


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
        with open_video(self._video.path) as (container, stream), undamaged():
            first = next(self._groups(container, stream), [])
            decoder, groups = Decoder(container, stream, first), [first]
            needed = {entry for entry in first if entry.stamp in waiting}
            while waiting:
                if not needed:
                    groups = self._around(next(iter(waiting)), container, stream)
                    needed = {e for group in groups for e in group if e.stamp in waiting}
                    needed -= {entry for entry in groups[0] if entry.leads}
                for entry, frame in decoder.frames(groups, needed):
                    picture = convert(frame)
                    for index in waiting.pop(entry.stamp, []):
                        if zlib.crc32(picture.data) != self._checksums[index]:
                            raise Doubt("seeking gave another frame")
                        yield index, picture
                needed = set()

    def _around(self, stamp: int, container: InputContainer, stream: VideoStream) -> list[Group]:
        """The group with this stamp, led by the one before if its frame may need that."""
        near = stamp if stamp != LAST else max(set(self._stamps) - {LAST}, default=0)
        for margin_s in MARGINS_S:
            back = margin_s // Fraction(stream.time_base or 1)
            container.seek(max(near - back, 0), stream=stream)
            before = None
            for group in self._groups(container, stream):
                entry = next((entry for entry in group if entry.stamp == stamp), None)
                if entry and not entry.leads:
                    return [group]
                if entry and before:
                    return [before, group]
                if entry or group[0].stamp > stamp:
                    break
                before = group
        raise Doubt("seeking did not find the frame")

    def _groups(self, container: InputContainer, stream: VideoStream) -> Iterator[Group]:
        return groups_of(Packets(self._video.path, container, stream), container, stream)
