"""From a file's timestamps to time since the first frame."""

import math
from fractions import Fraction

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from featbank.video.container import nominal_fps

SLACK_S = Fraction(1, 1000)  # some containers round their timestamps to milliseconds
RESET_BACK_S = Fraction(1, 2)  # a smaller step back is jitter
RESET_AHEAD_S = 10  # FFmpeg's own threshold, for formats whose clock may jump


class Clock:
    """Times frames in the order shown. After a reset of the file's clock, time runs on.

    It counts whole ticks, since fractions would cost as much as decoding a small frame.
    """

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        spans_s = Fraction(stream.time_base or 1), 1 / nominal_fps(stream), SLACK_S, RESET_BACK_S
        self.ticks_per_s = math.lcm(*(span_s.denominator for span_s in spans_s))
        self._unit, self._period, self.slack, self._back = (
            int(span_s * self.ticks_per_s) for span_s in spans_s
        )
        self._ahead = RESET_AHEAD_S * self.ticks_per_s if is_broadcast(container) else math.inf
        self.origin: int | None = None  # changes at each reset
        self._time = self._end = 0

    @property
    def end_s(self) -> Fraction:
        """Of the latest frame."""
        return Fraction(self._end, self.ticks_per_s)

    def advance(self, stamp: int | None, duration: int | None) -> Fraction:
        """The time of the next frame, given its stamp and duration in the stream's units."""
        return Fraction(self.tick(stamp, duration), self.ticks_per_s)

    def tick(self, stamp: int | None, duration: int | None) -> int:
        """The same, in ticks."""
        time = self._end
        if stamp is not None:
            stamped = stamp * self._unit
            if self.origin is None or self._is_reset(stamped - self.origin - self._time):
                self.origin = stamped - self._end
            time = max(self._time, stamped - self.origin)
        self._time = time
        self._end = time + (duration * self._unit if duration else self._period)
        return time

    def _is_reset(self, step: int) -> bool:
        return step < -self._back or step > self._ahead


def is_broadcast(container: InputContainer) -> bool:
    """Such as TS and VOB: a stream that can be cut or joined anywhere, so its clock may jump."""
    return av.format.Flags.ts_discont in av.format.Flags(container.format.flags)


def stores_display_times(container: InputContainer) -> bool:
    """AVI does not, and the ones that FFmpeg guesses for it can be out of order."""
    return container.format.name != "avi"
