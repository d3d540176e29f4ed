"""From a decoded frame to an upright RGB picture."""

import av
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter
from numpy.typing import NDArray

UNTAGGED = 2  # AVCOL_SPC_UNSPECIFIED
HD_PIXELS = 1280 * 720


class Converter:
    """Scales whole frames to one size, whatever their shape."""

    def __init__(self, height: int, width: int) -> None:
        self._size = (height, width)
        self._scaler = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> NDArray[np.uint8]:
        turns = round(frame.rotation / 90) % 4  # counter-clockwise
        height, width = self._size[::-1] if turns % 2 else self._size
        is_hd = frame.width * frame.height >= HD_PIXELS
        colours = Colorspace.ITU709 if is_hd and frame.colorspace == UNTAGGED else None
        if frame.interlaced_frame:
            frame, colours = self._top_field(frame, colours), None
        scaled = self._scaler.reformat(frame, width, height, "rgb24", colours, threads=1)
        return np.ascontiguousarray(np.rot90(scaled.to_ndarray(), turns), dtype=np.uint8)

    @staticmethod
    def _top_field(frame: av.VideoFrame, colours: Colorspace | None) -> av.VideoFrame:
        rgb = frame.to_ndarray(format="rgb24", src_colorspace=colours, threads=1)
        return av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb[::2], np.uint8), format="rgb24")
