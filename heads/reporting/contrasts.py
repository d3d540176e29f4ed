"""A group's declared comparisons, tested and put into words."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log2

from heads.reporting.group import Group
from heads.reporting.parts import Number, counted
from heads.reporting.rows import Row
from heads.reporting.statistics import ALPHA, Sample, holm, interval, p_value, smallest_p
from heads.scoring.metrics import Metric


@dataclass(frozen=True)
class Contrast:
    row: Row
    other: Row
    difference: Number  # in percentage points, with its interval
    p: float
    adjusted_p: float

    @property
    def is_clear(self) -> bool:
        return self.adjusted_p <= ALPHA


@dataclass(frozen=True)
class Family:
    """One metric's comparisons of one kind. Holm's correction runs over all of them."""

    kind: str  # a key of WORDING
    metric: Metric
    contrasts: list[Contrast]
    units: int

    @property
    def can_pass(self) -> bool:
        return smallest_p(self.units) * len(self.contrasts) <= ALPHA

    @property
    def topic(self) -> str:
        return f"{self.metric.title}, {TOPICS[self.kind]}"

    def verdict(self, contrast: Contrast) -> str:
        if not contrast.is_clear:
            return "cannot be told apart"
        return WORDING[self.kind][contrast.difference.value > 0]

    def findings(self, unit: str) -> list[str]:
        if not self.can_pass:
            return [f"{self.topic}: {self.shortfall(unit)}"]
        return [
            f"{self.metric.title}: {self._sentence(c)} ({_figures(c)})." for c in self.contrasts
        ]

    def shortfall(self, unit: str) -> str:
        count = len(self.contrasts)
        return (
            f"too few {unit}s for any test to pass. With {counted(self.units, unit)}, even a lead "
            f"on every one could be chance; {counted(count, 'comparison')} would need at least "
            f"{ceil(1 + log2(count / ALPHA))}."
        )

    def _sentence(self, contrast: Contrast) -> str:
        row, other = contrast.row.caption, contrast.other.caption
        if self.kind == "robustness":
            row, other = f"the drop of {row}", f"that of {other}"
        if not contrast.is_clear:
            return f"{row} cannot be told apart from {other}"
        return f"{row} is {self.verdict(contrast)} than {other}"


WORDING = {
    "baseline": ("worse", "better"),
    "budget": ("worse", "better"),
    "robustness": ("larger", "smaller"),
}
TOPICS = {
    "baseline": "against the baseline",
    "budget": "with fewer labels",
    "robustness": "drop against the baseline's drop",
}


def families(group: Group) -> list[Family]:
    return [family for metric in group.metrics for family in _families(group, metric)]


def budget_ladders(rows: Sequence[Row]) -> list[list[Row]]:
    """Each model that has several budgets, from its largest down."""
    ladders = defaultdict(list)
    for row in sorted(rows, key=lambda row: -row.settings.annot):
        ladders[row.family].append(row)
    return [
        found for found in ladders.values() if found[0].settings.annot > found[-1].settings.annot
    ]


def _families(group: Group, metric: Metric) -> list[Family]:
    rows = group.having(metric)
    samples = {row: group.sample(row, metric) for row in rows}
    first = next((row for row in group.baselines if row in samples), None)
    own = [row for row in rows if first and row.family == first.family]
    baselines = {row.settings.annot: row for row in own}
    tops = {row: top for top, *lower in budget_ladders(rows) for row in lower}
    changes = {row: samples[row] - samples[top] for row, top in tops.items()}
    pairs: dict[str, list[tuple[Row, Row, Sample]]] = {kind: [] for kind in WORDING}
    for row in rows:
        if row in tops:
            pairs["budget"].append((row, tops[row], changes[row]))
        if row in own or not own:
            continue
        other = baselines.get(row.settings.annot, baselines[max(baselines)])
        pairs["baseline"].append((row, other, samples[row] - samples[other]))
        steps = [(r.settings.annot, tops[r].settings.annot) for r in (row, other) if r in tops]
        if len(steps) == 2 and steps[0] == steps[1]:
            pairs["robustness"].append((row, other, changes[row] - changes[other]))
    return [_tested(kind, metric, found) for kind, found in pairs.items() if found]


def _tested(kind: str, metric: Metric, pairs: list[tuple[Row, Row, Sample]]) -> Family:
    p_values = [p_value(sample) for _, _, sample in pairs]
    contrasts = [
        Contrast(row, other, Number(sample.mean, "+z.1f", interval=interval(sample)), p, adjusted)
        for (row, other, sample), p, adjusted in zip(pairs, p_values, holm(p_values), strict=True)
    ]
    return Family(kind, metric, contrasts, len(pairs[0][2]))


def _figures(contrast: Contrast) -> str:
    difference, p = contrast.difference, contrast.adjusted_p
    return f"{difference} points, 95% interval {difference.span}, adjusted p = {p:.2g}"
