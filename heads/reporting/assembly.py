"""From an outline to a report's parts: each comparison is measured, tested and laid out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from heads.comparison import quick
from heads.reporting.colours import gesture_colours
from heads.reporting.context import Context
from heads.reporting.contrasts import Family, families
from heads.reporting.group import Group
from heads.reporting.outline import Comparison, Outline
from heads.reporting.parts import Figure, Number, Part, Prose, Table, Text
from heads.reporting.rows import Row, grouped, unscored
from heads.reporting.sections import findings, section
from heads.reporting.tables.overview import overview
from heads.reporting.tables.scores import published_table
from heads.scoring.metrics import COMPARABLE, FRAME


class Assembly:
    """`parts` make the page, `tables` go to the terminal, and `rows` are printed as JSON."""

    def __init__(self, outline: Outline, rows: Sequence[Row], context: Context) -> None:
        self.parts: list[Part] = []
        self.tables: list[Table] = []
        self.rows: list[dict[str, Any]] = []
        self._context, self._subjects, self._colours = (
            context,
            context.subjects(rows),
            _colours(rows),
        )
        self._level, self._number = 2, 0
        self._stamp = quick.STAMP if rows and all(row.is_quick for row in rows) else ""
        for item in outline:
            if isinstance(item, str):
                self.parts.append(Prose(item))
                self._level = 3 if "\n## " in f"\n{item}" else self._level
            else:
                self._add(item)

    def _add(self, comparison: Comparison) -> None:
        if any(row.is_quick for row in comparison.rows):
            self.parts.append(Text(quick.WARNING, "warning"))
        for rows in grouped(comparison.rows):
            group = Group(
                rows, self._subjects, baseline=comparison.baseline, metrics=comparison.metrics
            )
            tests, colours = families(group), self._colours.get(group.task, {})
            self._extend(section(group, tests, colours, self._context, self._level), group.stamp)
            self.tables.append(overview(rows, findings(group, tests)))
            self.rows += [_summary(row, group, tests) for row in group.rows]
        if comparison.published:
            quoted = published_table(comparison.published)
            self._extend([quoted], self._stamp)
            self.tables.append(replace(quoted, stamp=self._stamp))
            self.rows += map(_quoted_summary, comparison.published)

    def _extend(self, parts: Iterable[Part], stamp: str) -> None:
        """The files of one section share a number."""
        self._number += 1
        self.parts += [
            replace(part, name=f"{self._number}-{part.name}", stamp=stamp)
            if isinstance(part, Table | Figure)
            else part
            for part in parts
        ]


def _colours(rows: Sequence[Row]) -> dict[str, dict[str, str]]:
    """By task, so that a gesture has one colour throughout."""
    gestures: dict[str, dict[str, None]] = defaultdict(dict)
    for row in (row for row in rows if row.run):
        gestures[row.settings.task] |= dict.fromkeys(row.record["gestures"])
    return {task: gesture_colours(list(found)) for task, found in gestures.items()}


def _summary(row: Row, group: Group, tests: Sequence[Family]) -> dict[str, Any]:
    cells = {key: group.cell(row, metric) for key, metric in COMPARABLE.items()}
    numbers = {key: cell for key, cell in cells.items() if isinstance(cell, Number)}
    return row.summary() | {
        "unit": group.truth.unit if numbers else None,
        "intervals": {key: cell.interval for key, cell in numbers.items()},
        "seed_sd": {key: cell.seed_sd for key, cell in numbers.items()},
        "comparisons": [
            {
                "kind": family.kind,
                "metric": family.metric.key,
                "against": contrast.other.run_name,
                "difference": contrast.difference.value,
                "interval": contrast.difference.interval,
                "p": contrast.p,
                "adjusted_p": contrast.adjusted_p,
            }
            for family in tests
            for contrast in family.contrasts
            if contrast.row is row
        ],
    }


def _quoted_summary(row: Mapping[str, Any]) -> dict[str, Any]:
    frame = {metric.score: row[metric.score] for metric in FRAME if metric.score in row}
    words = {key: value for key, value in row.items() if key not in frame}
    state = {"frame": frame, "stale": False, "failed": None, "quoted": True}
    return words | unscored(None, ["quoted"]) | state
