"""From a file's timestamps to time since the first frame."""

from fractions import Fraction

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from featbank.video.container import nominal_fps

RESET_BACK_S = Fraction(1, 2)  # a smaller step back is jitter
RESET_AHEAD_S = 10  # FFmpeg's own threshold, for formats whose clock may jump


class Clock:
    """Times frames in the order shown. After a reset of the file's clock, time runs on."""

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        self._unit_s = Fraction(stream.time_base or 1)
        self._period_s = 1 / nominal_fps(stream)
        self._may_jump = is_broadcast(container)
        self._origin_s: Fraction | None = None
        self._time_s = Fraction(0)
        self.end_s = Fraction(0)  # of the latest frame

    def advance(self, stamp: int | None, duration: int | None) -> Fraction:
        """The time of the next frame, given its stamp and duration in the stream's units."""
        time_s = self.end_s
        if stamp is not None:
            stamp_s = stamp * self._unit_s
            if self._origin_s is None or self._is_reset(stamp_s - self._origin_s - self._time_s):
                self._origin_s = stamp_s - self.end_s
            time_s = max(self._time_s, stamp_s - self._origin_s)
        self._time_s = time_s
        self.end_s = time_s + (duration * self._unit_s if duration else self._period_s)
        return time_s

    def _is_reset(self, step_s: Fraction) -> bool:
        return step_s < -RESET_BACK_S or (self._may_jump and step_s > RESET_AHEAD_S)


def is_broadcast(container: InputContainer) -> bool:
    """Such as TS and VOB: a stream that can be cut or joined anywhere, so its clock may jump."""
    return av.format.Flags.ts_discont in av.format.Flags(container.format.flags)


def stores_display_times(container: InputContainer) -> bool:
    """AVI does not, and the ones that FFmpeg guesses for it can be out of order."""
    return container.format.name != "avi"
