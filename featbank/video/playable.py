"""A copy of any video that any player opens: upright, on our clock, and nothing but pictures."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from numpy.typing import NDArray

from featbank.errors import VideoError
from featbank.geometry import NO_CROP, Crop, Geometry
from featbank.progress import progress
from featbank.video.container import RECOPY, open_video
from featbank.video.facts import Reading
from featbank.video.footage import Footage
from featbank.video.images import read_image
from featbank.video.parts import is_image_folder, parts_of
from featbank.video.probe import probe

MAX_FPS, MIN_FPS = 30, 5
MAX_LONG, MAX_SHORT = 1280, 720  # pixels
BT709 = 1  # FFmpeg's number for it, as a matrix, as primaries and as a transfer curve
Picture = NDArray[np.uint8]


@dataclass(frozen=True)
class Playable:
    """A video as people should see it: sampled as extraction is, but in its own shape and pace."""

    footage: Footage

    @classmethod
    def of(
        cls, path: Path, reading: Reading | None = None, crop: Crop = NO_CROP, min_width: int = 0
    ) -> Self:
        reading = reading or Reading()
        facts = probe(path, reading)
        fps = facts.fps / math.ceil(facts.fps / MAX_FPS) if facts.steady else Fraction(MAX_FPS)
        fps = fps.limit_denominator(1001) * math.ceil(MIN_FPS / fps)
        height, width = _upright_size(path)
        height, width = height * (1 - crop.top - crop.bottom), width * (1 - crop.left - crop.right)
        scale = min(1, MAX_LONG / max(height, width), MAX_SHORT / min(height, width))
        scale = max(scale, min_width / width)
        rows, columns = (max(2 * round(side * scale / 2), 2) for side in (height, width))
        geometry = Geometry(fps=fps, frames=1, stride=1, height=rows, width=columns, crop=crop)
        return cls(Footage(path.stem, path, facts, geometry, reading))

    def pictures(self) -> Iterator[Picture]:
        """Picture k is what the video shows at k / fps."""
        with progress(self.footage.name, self.footage.timeline.count, "frames") as advance:
            for picture in self.footage.decode(threads=0):
                yield picture
                advance(1)

    def write(self, path: Path, pictures: Iterable[Picture], comment: str = "") -> None:
        """H.264 in MP4. No sound, date, place or name of the source goes with it."""
        fps, converter = self.footage.timeline.fps, VideoReformatter()
        with av.open(str(path.absolute()), "w", "mp4", {"movflags": "faststart"}) as container:
            container.metadata["comment"] = comment
            stream = container.add_stream("libx264", fps, {"preset": "veryfast", "crf": "23"})
            codec = stream.codec_context
            codec.gop_size = math.ceil(2 * fps)  # so that seeking is quick
            codec.colorspace = codec.color_primaries = codec.color_trc = BT709
            codec.color_range = ColorRange.MPEG
            for number, picture in enumerate(pictures):
                if number == 0:
                    stream.height, stream.width = picture.shape[:2]
                frame = converter.reformat(
                    av.VideoFrame.from_ndarray(picture, format="rgb24"),
                    format="yuv420p",
                    dst_colorspace=Colorspace.ITU709,
                    dst_color_range=ColorRange.MPEG,
                )
                container.mux(stream.encode(frame))
            container.mux(stream.encode())


def _upright_size(path: Path) -> tuple[float, float]:
    """The height and width of the first picture, in square pixels."""
    if is_image_folder(path):
        image = read_image(parts_of(path)[0])
        return image.height, image.width
    with open_video(path) as (container, stream):
        for frame in container.decode(stream):
            size = frame.height, frame.width * float(stream.sample_aspect_ratio or 1)
            return size[::-1] if round(frame.rotation / 90) % 2 else size
    raise VideoError(f"{path}: no picture can be decoded. {RECOPY}")
