"""A video as one feature set or one training run samples it."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from featbank.errors import VideoError
from featbank.geometry import Geometry
from featbank.timeline import Timeline
from featbank.video.facts import Reading, VideoFacts

if TYPE_CHECKING:
    from featbank.video.sharing import Sample

Frames = NDArray[np.uint8]
MAX_LOST_S = 1  # a decoder may drop a few broken frames at either end


@dataclass(frozen=True)
class Footage:
    name: str
    path: Path
    facts: VideoFacts
    geometry: Geometry
    reading: Reading = field(default_factory=Reading)

    @property
    def timeline(self) -> Timeline:
        """As the file's packets have it."""
        return Timeline.covering(self.facts.duration_s, self.geometry.fps or self.facts.fps)

    @property
    def frame_shape(self) -> tuple[int, int, int]:
        return self.geometry.height, self.geometry.width, 3

    def decode(self, threads: int = 1, gpu: int | None = None) -> Generator[Frames]:
        """Every sample, in order. Fails if the decoder stops short of the file's packets."""
        return (picture for _, (picture,) in self.decode_as([self.geometry], threads, gpu))

    def decode_as(
        self, geometries: Sequence[Geometry], threads: int = 1, gpu: int | None = None
    ) -> Generator["Sample"]:
        """The same samples, decoded once, in the size and crop of each of `geometries`."""
        from featbank.video.sampling import samples  # imports PyAV

        fps, count = self.timeline.fps, 0
        for sample in samples(self.path, self.reading, fps, geometries, threads, gpu):
            yield sample
            count += 1
        if self.timeline.count - count > MAX_LOST_S * fps + 1:
            raise VideoError(
                f"{self.path}: decoding ended after {float(count / fps):.1f} s of "
                f"{float(self.facts.duration_s):.1f} s. Run the command again; if this repeats, "
                "the video is damaged: copy it again from its source."
            )
