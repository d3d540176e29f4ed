"""A video's packets, and whether they are all there."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from featbank.errors import VideoError
from featbank.video.clock import is_broadcast
from featbank.video.container import RECOPY, nominal_fps
from featbank.video.endings import ends_early
from featbank.video.parts import parts_of

MAX_SHORTFALL_S = 0.5  # of the length found, against the length declared
DECLARE_THEIR_END = {"matroska", "flv", "mxf"}  # of the longest stream, sound included


class Packets:
    """The packets of the video stream, less a last one that the end of the file cuts."""

    def __init__(self, path: Path, container: InputContainer, stream: VideoStream) -> None:
        self._path, self._container, self._stream = path, container, stream
        self._is_cut = False
        self._last_s = 0.0  # the latest end of any stream, on the file's own clock

    def __iter__(self) -> Iterator["av.Packet[Any]"]:
        held = None
        # A capture may start between key frames, where there is no picture to show yet.
        started = not is_broadcast(self._container)
        for packet in self._of_video():
            if started := started or packet.is_keyframe:
                if held is not None:
                    yield held
                held = packet
        if is_broadcast(self._container):  # whose sound is cut wherever a capture stops
            self._is_cut = held is not None and held.is_corrupt
        if held is not None and not held.is_corrupt:
            yield held

    def check_whole(self, found_s: Fraction, *, accept_truncated: bool) -> None:
        """After the last packet, refuse a video that is shorter than it should be."""
        if not found_s:
            raise VideoError(f"{self._path}: the video is truncated: it holds no frame. {RECOPY}")
        missing_s = self._missing_s(float(found_s))
        is_short = missing_s > max(MAX_SHORTFALL_S, float(2 / nominal_fps(self._stream)))
        is_cut = self._is_cut or ends_early(parts_of(self._path), self._container.format.name)
        if (is_short or is_cut) and not accept_truncated:
            cause = f"it declares {found_s + missing_s:.1f} s" if is_short else "it breaks off"
            raise VideoError(
                f"{self._path}: the video is truncated: {cause}, and {float(found_s):.1f} s can be "
                f"read. {RECOPY} To use what can be read, name it in 'accept_truncated' in "
                "study.toml."
            )

    def _of_video(self) -> Iterator["av.Packet[Any]"]:
        units_s = [float(stream.time_base or 0) for stream in self._container.streams]
        try:
            for packet in self._container.demux():
                if packet.size:
                    self._is_cut = packet.is_corrupt  # before the last, the flag proves nothing
                if packet.pts is not None:
                    end_s = (packet.pts + (packet.duration or 0)) * units_s[packet.stream_index]
                    self._last_s = max(self._last_s, end_s)
                if packet.size and packet.stream_index == self._stream.index:
                    yield packet
        except av.InvalidDataError:
            self._is_cut = True

    def _missing_s(self, found_s: float) -> float:
        """Against the length in the header. Formats that only estimate it miss nothing."""
        container, stream = self._container, self._stream
        formats, unit_s = set(container.format.name.split(",")), stream.time_base or 0
        if "avi" in formats:  # the duration of a cut AVI is scaled down to fit, but not its count
            return float(stream.frames * unit_s) - found_s
        if "mp4" in formats:
            return float((stream.duration or 0) * unit_s) - found_s
        if formats & DECLARE_THEIR_END:
            return (container.duration or 0) / av.time_base - self._last_s
        return 0
