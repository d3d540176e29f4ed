"""Frames from a camera or a stream, sampled as soon as they come."""

import re
import sys
import time
from collections.abc import Generator
from fractions import Fraction

import av
from av.video.stream import VideoStream

from featbank.errors import VideoError
from featbank.video.clock import SLACK_S, Clock, stores_display_times
from featbank.video.container import MAX_PIXELS, nominal_fps
from featbank.video.sampling import Shown

URL = re.compile(r"([a-z][a-z0-9+.-]+://)(?:[^/]*@)?([^?#]*).*", re.IGNORECASE)
CAMERA = re.compile(r"[0-9]+|/dev/(video[0-9]+|v4l/.+)|video=.+")
CAMERA_DRIVERS = {"linux": "v4l2", "darwin": "avfoundation", "win32": "dshow"}
OPEN_TIMEOUT_S, READ_TIMEOUT_S = 10, 5
STUDY_US = 500_000  # of a stream, before its first frame is given; FFmpeg would take 5 s


def is_live(source: str) -> bool:
    return bool(URL.fullmatch(source) or CAMERA.fullmatch(source))


class Arrivals:
    """Applies the sampling rule without knowing the next frame.

    A sample waits for the frame after it, unless a frame falls on its very time.
    """

    def __init__(self) -> None:
        self._last: av.VideoFrame | None = None

    def settle(self, frame: av.VideoFrame, time_s: Fraction) -> list[Shown]:
        before, self._last = self.until(time_s - SLACK_S), frame
        return [*before, (frame, time_s + SLACK_S)]

    def until(self, end_s: Fraction) -> list[Shown]:
        """The last frame, if any, now that its end is known."""
        return [] if self._last is None else [(self._last, end_s)]


class LiveVideo:
    """An open camera or stream. `name` leaves out any password or key in the address."""

    def __init__(self, source: str, options: dict[str, str]) -> None:
        """`options` are FFmpeg's, such as video_size or rtsp_transport."""
        url = URL.fullmatch(source)
        self.name = url[1] + url[2] if url else f"camera {source}"
        driver = None if url else CAMERA_DRIVERS.get(sys.platform, "v4l2")
        try:
            self._container = av.open(
                f"/dev/video{source}" if driver == "v4l2" and source.isdecimal() else source,
                format=driver,
                container_options={"analyzeduration": str(STUDY_US)} | options,
                metadata_errors="replace",
                timeout=(OPEN_TIMEOUT_S, READ_TIMEOUT_S),
            )
        except av.FFmpegError as error:
            raise VideoError(
                f"{self.name}: cannot be opened ({_cause(error)}). Check "
                + ("the address and its server." if url else "that it is plugged in and free.")
            ) from None
        stream = self._container.streams.best("video")
        if not isinstance(stream, VideoStream) or stream.codec_context is None:
            self.close()
            raise VideoError(f"{self.name}: it has no video that FFmpeg can decode.")
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        self._stream, self.fps = stream, nominal_fps(stream)
        self.is_recorded = bool(self._container.duration)  # a file on a server

    def close(self) -> None:
        self._container.close()

    def shown(self) -> Generator[Shown]:
        """Until the source ends. Raises a VideoError if it breaks off."""
        arrivals, clock = Arrivals(), Clock(self._container, self._stream)
        by_pts = stores_display_times(self._container)
        # Such as an IP camera's MJPEG, for which FFmpeg would make up 25 frames a second.
        is_untimed = av.format.Flags.no_timestamps in av.format.Flags(self._container.format.flags)
        first_s = None
        for frame in self._frames():
            if is_untimed and not self.is_recorded:
                now_s = Fraction(time.monotonic())
                first_s = now_s if first_s is None else first_s
                time_s = now_s - first_s
            else:
                time_s = clock.advance(frame.pts if by_pts else frame.dts, frame.duration)
            yield from arrivals.settle(frame, time_s)
        yield from arrivals.until(clock.end_s)

    def _frames(self) -> Generator[av.VideoFrame]:
        try:
            for packet in self._container.demux(self._stream):
                try:
                    frames = self._stream.decode(packet)
                except av.InvalidDataError:  # a lost packet, or a start between key frames
                    continue
                yield from frames
        except av.FFmpegError as error:
            raise VideoError(f"{self.name}: the source was lost ({_cause(error)}).") from None


def _cause(error: av.FFmpegError) -> str:
    return "it does not answer" if isinstance(error, av.ExitError) else str(error.strerror)
