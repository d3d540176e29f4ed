"""From frames to predictions, one at a time and in bounded memory."""

import math
import statistics
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from featbank.bank.feature_set import Floats
from featbank.errors import FeatbankError
from featbank.extraction.embedder import Embedder
from featbank.video.live import Arrivals
from featbank.video.picture import Pictures
from featbank.video.sampling import Sampler, Shown
from heads.use.parts import Member, Network, takers_of

REHEARSED, TIMED = 2, 3  # samples


@dataclass(frozen=True)
class Prediction:
    time_s: float  # from the first frame
    gesture: str
    probabilities: dict[str, float]


class Stream:
    """Follows one source. Together, `push` and `finish` give what `predict` gives its video."""

    def __init__(
        self,
        members: Sequence[Member],
        embedders: Mapping[Network, Embedder],
        gestures: tuple[str, ...],
        sample_fps: Fraction,
        fps: Fraction,
    ) -> None:
        self.gestures, self.sample_fps, self.fps = gestures, sample_fps, fps
        self.lookahead_s = float((members[0].model.look_ahead or 0) / sample_fps)
        self.samples = self.dropped = 0  # so far
        self._members, self._takers, self._embedders = members, takers_of(members), embedders
        geometries = dict.fromkeys(network.spec.geometry for network in embedders)
        self._windows = {g: deque[NDArray[np.uint8]](maxlen=g.history + 1) for g in geometries}
        self._sampler, self._arrivals = Sampler(sample_fps, list(geometries)), Arrivals()
        self._models = [member.model.stream() for member in members]
        self._columns = [list(map(gestures.index, member.model.gestures)) for member in members]
        self._rows: dict[Network, Tensor] = {}  # the latest
        self._answers: deque[Floats] = deque()  # for the rows from `_first_row` on
        self._first_row = self._given = self._due = 0
        self._first_s: Fraction | None = None
        self._last_s: float = -math.inf
        self._is_finished = False

    def push(
        self, frame: NDArray[np.uint8] | av.VideoFrame, time_s: float, *, drop: bool = False
    ) -> list[Prediction]:
        """Take an RGB frame (height, width, 3) of any size, and its time on any clock.

        Gives the predictions that it settles: often none. To catch up, `drop` repeats the last
        row in place of embedding.
        """
        if not isinstance(frame, av.VideoFrame):
            frame = _as_frame(np.asarray(frame))
        settled = self._arrivals.settle(frame, self._elapsed_s(time_s))
        return [found for shown in settled for found in self.show(shown, lambda: drop)]

    def show(self, shown: Shown, is_late: Callable[[], bool]) -> list[Prediction]:
        """As `push`, for a frame whose span is known."""
        if self._is_finished:
            raise FeatbankError("This stream is finished. Start another with .stream().")
        for pictures in self._sampler.take(*shown):
            self._add(pictures, drop=bool(self._rows) and is_late())
        self._due = max(self._due, math.ceil(shown[1] * self.fps))
        return self._give()

    def finish(self, end_s: float | None = None) -> list[Prediction]:
        """At the end of the source: the predictions that were waiting for their look-ahead.

        With `end_s`, the last frame also stands for any sample up to that time.
        """
        last = [] if end_s is None else self._arrivals.until(self._elapsed_s(end_s))
        given = [found for shown in last for found in self.show(shown, lambda: False)]
        if not self._is_finished:
            self._average([model.finish() for model in self._models])
        self._is_finished = True
        return given + self._give()

    def rehearse(self) -> float:
        """The seconds that a sample takes here, timed on noise. It also warms the backbones up."""
        scratch = Stream(self._members, self._embedders, self.gestures, self.sample_fps, self.fps)
        noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), dtype=np.uint8)
        took_s = []
        for sample in range(REHEARSED + TIMED):
            started = time.perf_counter()
            scratch.push(noise, float(sample / self.sample_fps))
            took_s.append(time.perf_counter() - started)
        return statistics.median(took_s[REHEARSED:])

    def _elapsed_s(self, time_s: float) -> Fraction:
        """Since the first frame, to the microsecond, which takes a float's error away."""
        if not (math.isfinite(time_s) and time_s >= self._last_s):
            raise FeatbankError(f"A frame's time must be seconds that never go back, not {time_s}.")
        self._last_s, exact_s = time_s, Fraction(float(time_s))
        self._first_s = exact_s if self._first_s is None else self._first_s
        return round(exact_s - self._first_s, 6)

    def _add(self, pictures: Pictures, *, drop: bool) -> None:
        for (geometry, window), picture in zip(self._windows.items(), pictures, strict=True):
            window.extend([picture] * (1 if window else geometry.history + 1))
        if not drop:
            for network, embedder in self._embedders.items():
                arrays = embedder(np.stack(self._windows[network.spec.geometry]), "")
                rows = self._takers[network].rows(network, arrays.__getitem__)
                self._rows[network] = torch.from_numpy(rows[0])
        self.samples, self.dropped = self.samples + 1, self.dropped + drop
        taken = ([self._rows[network] for network in m.networks] for m in self._members)
        self._average([model.push(rows) for model, rows in zip(self._models, taken, strict=True)])

    def _average(self, answers: list[list[Tensor]]) -> None:
        """Each member's answers, for the same rows."""
        for of_row in zip(*answers, strict=True):
            total = np.zeros(len(self.gestures), np.float32)
            for columns, probabilities in zip(self._columns, of_row, strict=True):
                total[columns] += probabilities.numpy()
            self._answers.append(total / np.float32(len(of_row)))

    def _give(self) -> list[Prediction]:
        """On the scoring grid, holding the last row."""
        given = []
        while self._given < self._due:
            row = math.floor(self._given * self.sample_fps / self.fps)
            if row >= self._first_row + len(self._answers):
                break
            for _ in range(row - self._first_row):
                self._answers.popleft()
            self._first_row, answer = row, self._answers[0]
            probabilities = dict(zip(self.gestures, answer.tolist(), strict=True))
            time_s = float(self._given / self.fps)
            given.append(Prediction(time_s, self.gestures[answer.argmax()], probabilities))
            self._given += 1
        return given


def _as_frame(pixels: NDArray[np.uint8]) -> av.VideoFrame:
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
        raise FeatbankError(
            f"A frame must be RGB, as uint8 of shape (height, width, 3), not {pixels.dtype} of "
            f"shape {pixels.shape}."
        )
    return av.VideoFrame.from_ndarray(pixels.copy(), format="rgb24")  # the caller may reuse it
