"""Why a faster way of decoding hands over to a plainer one. Users never see these."""

from collections.abc import Iterator
from contextlib import contextmanager

import av


class Doubt(Exception):
    """The frames might differ from those that decoding every one gives."""


class Damage(Doubt):
    """The video is damaged, so only one thread decodes it the same way each time."""


@contextmanager
def undamaged() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise Damage(error.strerror) from None


def check_frame(frame: av.VideoFrame) -> av.VideoFrame:
    if frame.is_corrupt:
        raise Damage("a frame is corrupt")
    return frame
