"""What training gives for one fold and one seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from heads.predictions import Predictions

Arrays = dict[str, NDArray[np.float32]]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    seed: int
    fold: int
    predictions: Mapping[str, Predictions]  # for the test videos, at the rate of the rows
    gestures: Sequence[str]  # those that it had labels for
    look_back: int = 0  # in rows, beyond the volume
    look_ahead: int = 0
    parameters: int
    predicting_s: float  # for all of `predictions`
    curve: Sequence[Mapping[str, float]]
    weights: Arrays = field(default_factory=dict)  # unless they are kept in the bank
