"""Opening a video file, or saying why it cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from featbank.errors import VideoError

RECOPY = "Copy it again from its source."


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The container and its video stream. A decoding error inside becomes a VideoError."""
    if not path.is_file():
        raise VideoError(f"{path}: no such file.")
    try:
        # An absolute path, because FFmpeg would read a name such as 'rtp:1.mp4' as an address.
        container = av.open(str(path.absolute()), metadata_errors="replace")
    except av.FFmpegError:
        raise VideoError(f"{path}: {_why_unreadable(path)}") from None
    with container:
        stream = container.streams.best("video")
        if not isinstance(stream, VideoStream) or _is_cover(stream):
            raise VideoError(f"{path}: the file has no video stream. Remove or replace it.")
        if stream.codec_context is None:
            raise VideoError(f"{path}: FFmpeg has no decoder for it. Convert it to H.264.")
        try:
            yield container, stream
        except av.FFmpegError as error:
            raise VideoError(
                f"{path}: the video is damaged or truncated ({error.strerror}). {RECOPY}"
            ) from None


def nominal_fps(stream: VideoStream) -> Fraction:
    """The rate that the file declares."""
    return Fraction(stream.average_rate or stream.guessed_rate or 25)


def _is_cover(stream: VideoStream) -> bool:
    return bool(stream.disposition & av.stream.Disposition.attached_pic)


def _why_unreadable(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(12)
    if not start:
        return f"the file is empty. {RECOPY}"
    if start[4:8] == b"ftyp":
        return f"the video is truncated: it ends before its index. {RECOPY}"
    return "not a video that FFmpeg can read. Remove or replace it."
