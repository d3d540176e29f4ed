"""Opening a video file, or saying why it cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.video.stream import VideoStream

from featbank.errors import VideoError
from featbank.video.parts import parts_of

RECOPY = "Copy it again from its source."
MAX_PIXELS = 8192 * 8192  # twice an 8K frame
# FFmpeg draws text files as pictures, and follows playlists to files that we do not fingerprint.
NOT_VIDEO_FORMATS = {"tty", "bin", "xbin", "adf", "idf", "concat", "hls", "dash", "image2"}


@contextmanager
def open_video(
    path: Path, hardware: HWAccel | None = None
) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The container and its video stream. A decoding error inside becomes a VideoError."""
    # Absolute paths, because FFmpeg would read a name such as 'rtp:1.mp4' as an address.
    files = [part.absolute() for part in parts_of(path)]
    address = "concat:" * (len(files) > 1) + "|".join(map(str, files))
    try:
        container = av.open(address, metadata_errors="replace", hwaccel=hardware)
    except av.FFmpegError:
        raise VideoError(f"{path}: {_why_unreadable(files[0])}") from None
    with container:
        if container.format.name in NOT_VIDEO_FORMATS or container.format.name.endswith("_pipe"):
            raise VideoError(f"{path}: not a video, but text, a playlist or a picture. Remove it.")
        stream = container.streams.best("video")
        if not isinstance(stream, VideoStream) or _is_cover(stream):
            raise VideoError(f"{path}: the file has no video stream. Remove or replace it.")
        if stream.codec_context is None:
            raise VideoError(f"{path}: FFmpeg has no decoder for it. Convert it to H.264.")
        check_frame_size(path, stream.width, stream.height)
        stream.codec_context.options = {"max_pixels": str(2 * MAX_PIXELS)}  # sizes change midway
        try:
            yield container, stream
        except av.FFmpegError as error:
            raise VideoError(
                f"{path}: the video is damaged or truncated ({error.strerror}). {RECOPY}"
            ) from None


def check_frame_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise VideoError(
            f"{path}: a frame of {width}×{height} is over the limit of {MAX_PIXELS:,} pixels. "
            "Scale the video down."
        )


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
