"""Rows that may be ranked together, with their measurements."""

from collections.abc import Mapping, Sequence
from statistics import stdev

from heads.reporting.measures import Measures, Truth, measure
from heads.reporting.parts import MISSING, Number
from heads.reporting.rows import Row, group_title, stamp
from heads.reporting.statistics import Sample, interval
from heads.scoring.metrics import COMPARABLE, FRAME, GESTURE, Metric

MOST_IN_FIGURES = 9


class Group:
    """`rows` come in the author's order, whose first is the baseline unless one is named."""

    def __init__(
        self,
        rows: Sequence[Row],
        subjects: Mapping[str, str],
        *,
        baseline: str | None = None,
        metrics: Sequence[str] = (),
    ) -> None:
        self.title, self.stamp, self.task = group_title(rows), stamp(rows), rows[0].settings.task
        scored = [(row, row.run) for row in rows if row.run and row.run.held_out]
        self.measures: dict[Row, Measures] = {}
        if scored:
            self.truth = Truth(scored[0][1], subjects)
            self.measures = {row: measure(run, self.truth) for row, run in scored}
        has_frames = all("frame" in found.counts for found in self.measures.values())
        self.asked = [COMPARABLE[key] for key in metrics]
        self.metrics = [metric for metric in self.asked if self.having(metric)] or [
            FRAME[0] if has_frames else GESTURE[0]
        ]
        self.metric = self.metrics[0]
        self.level = self.metric.level.removesuffix("_pooled")
        self.rows = sorted(rows, key=self._rank)
        self.baseline = baseline or rows[0].model
        self.baselines = [row for row, _ in scored if self.baseline in (row.model, row.name)]

    def having(self, metric: Metric) -> list[Row]:
        """The rows that have this score, best first."""
        rows = [row for row, found in self.measures.items() if metric.key in found.samples]
        return sorted(rows, key=lambda row: -(row.score(metric) or 0))

    @property
    def ranked(self) -> list[Row]:
        return self.having(self.metric)

    @property
    def featured(self) -> list[Row]:
        """Those that figures have room for."""
        return self.ranked[:MOST_IN_FIGURES]

    @property
    def online(self) -> list[Row]:
        """Those that label every frame."""
        return [
            row for row in self.rows if row in self.measures and row.score(FRAME[0]) is not None
        ]

    @property
    def things(self) -> str:
        """What its level counts."""
        return "whole gestures" if self.level == "gesture" else f"{self.level}s"

    @property
    def has_unit_scores(self) -> bool:
        """A mean over folds gives a unit a score of its own only if the unit is a fold."""
        pairs = set(zip(self.truth.folds, self.truth.units, strict=True))
        is_fold = len(pairs) == len(set(self.truth.folds)) == len(self.truth.unit_names)
        return is_fold or self.level == "frame"

    def sample(self, row: Row, metric: Metric) -> Sample:
        return self.measures[row].samples[metric.key]

    def cell(self, row: Row, metric: Metric) -> str:
        """A score with its interval and its spread over seeds."""
        if (value := row.score(metric)) is None:
            return MISSING
        by_seed = [scores[metric.level][metric.score] for scores in row.record["scores_by_seed"]]
        span = None
        if (sample := self.measures[row].samples.get(metric.key)) and (found := interval(sample)):
            low, high = (end + value - sample.mean for end in found)
            span = max(low, 0.0), min(high, 100.0)
        spread = stdev(by_seed) if len(by_seed) > 1 else None
        return Number(value, suffix=row.dagger(metric), interval=span, seed_sd=spread)

    def _rank(self, row: Row) -> float:
        return 1 if (score := row.score(self.metric)) is None else -score
