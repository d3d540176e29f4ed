"""What training gives for one fold and one seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heads.predictions import Predictions

Arrays = Mapping[str, NDArray[np.float32]]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    seed: int
    fold: int
    predictions: Mapping[str, Predictions]  # for the test videos, at the rate of the rows
    gestures: Sequence[str]  # those that it had labels for
    look_back: int | None = 0  # in rows, beyond the volume. None is without limit.
    look_ahead: int | None = 0
    parameters: int
    predicting_s: float  # for all of `predictions`
    curve: Sequence[Mapping[str, float]]
    model: Mapping[str, Any] | None = None  # the layout of a model on the bank
    weights: Arrays = field(default_factory=dict)  # unless they are kept in the bank
