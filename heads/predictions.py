"""What a model says about one video: the only input to scores and reports."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from featbank.timeline import Segment, Timeline, joined


@dataclass(frozen=True, eq=False)
class Predictions:
    timeline: Timeline
    gestures: tuple[str, ...]
    probabilities: NDArray[np.float32]  # (samples, gestures)

    @property
    def times_s(self) -> NDArray[np.float64]:
        return np.arange(self.timeline.count) / float(self.timeline.fps)

    @property
    def labels(self) -> list[str]:
        """The likeliest gesture at each sample."""
        return [self.gestures[index] for index in self.probabilities.argmax(1).tolist()]

    @property
    def segments(self) -> list[Segment]:
        """Each stretch of one likeliest gesture."""
        fps = self.timeline.fps
        return joined(Segment(k / fps, (k + 1) / fps, x) for k, x in enumerate(self.labels))

    @property
    def uncertainty(self) -> float:
        """100 less the mean confidence in the likeliest gesture, in percent."""
        return 100 * (1 - float(self.probabilities.max(1).mean()))

    def among(self, gestures: tuple[str, ...]) -> "Predictions":
        """With a column for each of these gestures: 0 for one that the model does not know."""
        probabilities = np.zeros((self.timeline.count, len(gestures)), np.float32)
        probabilities[:, [gestures.index(gesture) for gesture in self.gestures]] = (
            self.probabilities
        )
        return Predictions(self.timeline, gestures, probabilities)

    def on(self, timeline: Timeline) -> "Predictions":
        """On another grid, holding the last prediction."""
        if timeline == self.timeline:
            return self
        held = self.probabilities[self.timeline.held_at(timeline)]
        return Predictions(timeline, self.gestures, held)
