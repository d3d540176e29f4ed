"""Intervals and paired tests over independent units: subjects, or else videos."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
ALPHA = 0.05
RESAMPLES = 9999
FEWEST_TO_RESAMPLE = 6  # with fewer units, too many resamples have next to no spread
MOST_TO_ENUMERATE = 13  # 2**13 sign patterns are fewer than RESAMPLES
TINY = 1e-9


@dataclass(frozen=True)
class Sample:
    """A weighted mean of videos' scores, as each unit's share of its numerator and denominator."""

    totals: Floats
    weights: Floats

    @classmethod
    def of(cls, scores: ArrayLike, units: ArrayLike, weights: ArrayLike = 1.0) -> Self:
        """`units` numbers each video's subject from 0. A unit of no weight is left out."""
        values, shares = np.broadcast_arrays(np.asarray(scores, float), np.asarray(weights, float))
        totals, sums = (np.bincount(np.asarray(units), x) for x in (values * shares, shares))
        return cls(totals[sums > 0].astype(float), sums[sums > 0].astype(float))

    def __len__(self) -> int:
        return len(self.totals)

    def __sub__(self, other: "Sample") -> "Sample":
        """Paired, unit by unit. Both must score the same videos."""
        return Sample(self.totals - other.totals, self.weights)

    @property
    def mean(self) -> float:
        return float(self.totals.sum() / self.weights.sum())


def interval(sample: Sample) -> tuple[float, float] | None:
    """The mean's 95% interval, by the studentised bootstrap. None for a single unit.

    The percentile bootstrap would cover only about 88% with 8 subjects. Where units are too few
    or too alike to studentise their resamples, Student's t stands in.
    """
    count, weights = len(sample), sample.weights / sample.weights.mean()
    if count < 2:
        return None
    residuals = (sample.totals - sample.mean * sample.weights) / sample.weights.mean()
    error = np.sqrt((residuals**2).sum() / (count * (count - 1)))
    low, high = _pivots(residuals, weights) or _student(count)
    return float(sample.mean - high * error), float(sample.mean - low * error)


def p_value(differences: Sample) -> float:
    """Two-sided, by swapping the two models within units: every way, or a seeded sample of ways."""
    totals = differences.totals
    swapped = np.abs(_signs(len(totals)) @ totals)
    return float(np.mean(swapped >= abs(totals.sum()) - TINY * np.abs(totals).sum()))


def smallest_p(units: int) -> float:
    """What `p_value` gives when one model wins on every unit."""
    return max(2.0 ** (1 - units), 1 / (RESAMPLES + 1))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them is at most their level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    steps = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(steps), 1)
    return list(map(float, adjusted))


def _pivots(residuals: Floats, weights: Floats) -> tuple[float, float] | None:
    """The 2.5% and 97.5% points of a resample's error, in its own standard errors."""
    count = len(residuals)
    if count < FEWEST_TO_RESAMPLE:
        return None
    terms = np.stack([residuals, weights, residuals**2, residuals * weights, weights**2], 1)
    total, weight, squares, products, weight_squares = (_draws(count) @ terms).T
    shift = total / weight
    spread = squares - 2 * shift * products + shift**2 * weight_squares
    is_flat = spread <= TINY * squares
    if is_flat.mean() > ALPHA / 5:
        return None
    pivots = total[~is_flat] / np.sqrt(spread[~is_flat] * count / (count - 1))
    low, high = np.quantile(pivots, [ALPHA / 2, 1 - ALPHA / 2])
    return float(low), float(high)


def _student(count: int) -> tuple[float, float]:
    from scipy.special import stdtrit  # type: ignore[import-untyped]

    point = float(stdtrit(count - 1, 1 - ALPHA / 2))
    return -point, point


@lru_cache(2)
def _draws(count: int) -> Floats:
    """How often each resample holds each unit."""
    random = np.random.default_rng(0)
    return random.multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(float)


@lru_cache(2)
def _signs(count: int) -> Floats:
    """The first pattern is the observed one."""
    if count <= MOST_TO_ENUMERATE:
        flips = np.arange(2**count)[:, None] >> np.arange(count) & 1
    else:
        flips = np.random.default_rng(0).integers(0, 2, (RESAMPLES + 1, count))
        flips[0] = 0
    return 1.0 - 2.0 * flips
