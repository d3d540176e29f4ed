"""A folder of numbered images, as a video."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from featbank.errors import VideoError
from featbank.video.container import RECOPY, check_frame_size
from featbank.video.facts import Reading


def image_rate(folder: Path, reading: Reading) -> Fraction:
    if reading.image_fps is None:
        raise VideoError(
            f"{folder}: numbered images do not say how many make a second. Set 'image_fps' in "
            "study.toml, or exclude the folder if it is not a video."
        )
    return reading.image_fps


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Only its header is read so far. A decoding error inside becomes a VideoError."""
    try:
        with Image.open(path, formats=["JPEG", "PNG", "BMP", "TIFF", "WEBP"]) as image:
            check_frame_size(path, *image.size)
            yield image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise VideoError(f"{path}: the image cannot be read ({error}). {RECOPY}") from None


def read_image(path: Path) -> av.VideoFrame:
    """Upright, in RGB."""
    with open_image(path) as image:
        upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith("I;16"):  # converting would clip it at 255
            upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        return av.VideoFrame.from_ndarray(np.asarray(upright.convert("RGB")), format="rgb24")
