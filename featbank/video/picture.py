"""From a decoded frame to an upright RGB picture."""

import av
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter
from numpy.typing import NDArray

from featbank.geometry import NO_CROP, Crop

UNTAGGED = 2  # AVCOL_SPC_UNSPECIFIED
HD_PIXELS = 1280 * 720
Pictures = list[NDArray[np.uint8]]  # one sample, for each geometry


class Converter:
    """Scales frames to one size, whatever their shape."""

    def __init__(self, height: int, width: int, crop: Crop = NO_CROP) -> None:
        self._size, self._crop = (height, width), crop
        self._scaler, self._colourer = VideoReformatter(), VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> NDArray[np.uint8]:
        turns = round(frame.rotation / 90) % 4  # counter-clockwise
        is_hd = frame.width * frame.height >= HD_PIXELS
        colours = Colorspace.ITU709 if is_hd and frame.colorspace == UNTAGGED else None
        if frame.interlaced_frame or any(self._crop):
            frame, colours, turns = self._wanted_part(frame, colours, turns), None, 0
        height, width = self._size[::-1] if turns % 2 else self._size
        scaled = self._scaler.reformat(frame, width, height, "rgb24", colours, threads=1)
        return np.ascontiguousarray(np.rot90(scaled.to_ndarray(), turns), dtype=np.uint8)

    def _wanted_part(
        self, frame: av.VideoFrame, colours: Colorspace | None, turns: int
    ) -> av.VideoFrame:
        """The top field, upright and cropped. Cut before scaling, so that nothing bleeds in."""
        whole = self._colourer.reformat(frame, format="rgb24", src_colorspace=colours, threads=1)
        rgb = whole.to_ndarray()
        rgb = np.rot90(rgb[::2] if frame.interlaced_frame else rgb, turns)
        part = rgb[self._crop.window(*rgb.shape[:2])]
        return av.VideoFrame.from_ndarray(np.ascontiguousarray(part, np.uint8), format="rgb24")
