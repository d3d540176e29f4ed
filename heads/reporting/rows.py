"""The rows of a report, and which of them may share a table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from featbank.clips import CLIP_SPAN_S
from heads.comparison import quick
from heads.reporting.parts import MISSING, Number, counted
from heads.runs import Run
from heads.scoring.metrics import Metric
from heads.settings import Settings

FACTS = ["Labels", "Back", "Ahead"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Row:
    """One model at one label budget."""

    name: str
    model: str  # the name, without what a grid adds
    family: str  # equal for rows that differ only in their budget
    run_name: str
    settings: Settings
    run: Run | None  # None if it failed or was not run
    stale: str | None = None  # why
    failure: str | None = None

    @property
    def record(self) -> dict[str, Any]:
        assert self.run is not None
        return self.run.record

    @property
    def is_quick(self) -> bool:
        return self.run_name.startswith(quick.PREFIX)

    @property
    def marks(self) -> list[str]:
        if self.run is None:
            return ["failed" if self.failure else "not run"]
        return [*self.record["marks"], *["stale"] * bool(self.stale)]

    @property
    def title(self) -> str:
        """For a table that shows the budget beside it."""
        return self._marked(self.name)

    @property
    def caption(self) -> str:
        """For anywhere else. A run's own name tells its budget already."""
        is_plain = self.settings.annot == 1 or self.name == self.run_name
        return self._marked(self.name if is_plain else f"{self.name} at {self.facts[0]}")

    @property
    def facts(self) -> list[str]:
        """The cells under FACTS."""
        return [Number(100 * self.settings.annot, "g", "%"), *map(self._reach, ("back", "ahead"))]

    @property
    def facts_in_words(self) -> str:
        budget, *reach = self.facts
        back, ahead = (f"{cell} s" if isinstance(cell, Number) else cell for cell in reach)
        return f"{budget} of labels, back {back}, ahead {ahead}"

    @property
    def sees_beyond_clip(self) -> bool:
        if self.run is None or self.settings.uses_boundaries:
            return False
        back_s, ahead_s = self.record["lookback_s"], self.record["lookahead_s"]
        return back_s is None or back_s > float(CLIP_SPAN_S) or ahead_s != 0

    def score(self, metric: Metric) -> float | None:
        return self.run.scores.get(metric.level, {}).get(metric.score) if self.run else None

    def dagger(self, metric: Metric) -> str:
        return "†" if metric.level in ("clip", "gesture") and self.sees_beyond_clip else ""

    def summary(self) -> dict[str, Any]:
        """What `heads report --json` prints."""
        asked = {key: getattr(self.settings, key) for key in ("task", "head", "split", "annot")}
        found = self.run.summary() if self.run else unscored(self.run_name, self.marks) | asked
        found["marks"] = [*found["marks"], *[quick.STAMP] * self.is_quick]
        state = {"stale": bool(self.stale), "failed": self.failure, "quoted": False}
        return {"name": self.name, **found, **state}

    def _marked(self, name: str) -> str:
        return name + "".join(f" ({mark})" for mark in self.marks)

    def _reach(self, way: str) -> str:
        if self.run is None:
            return MISSING
        if (seconds := self.record[f"look{way}_s"]) is not None:
            return Number(seconds)
        return "all"


def unscored(run: str | None, marks: list[str]) -> dict[str, Any]:
    levels = ("frame", "frame_pooled", "clip", "gesture")
    reach = {"lookback_s": None, "lookahead_s": None}
    return {"run": run, "marks": marks, **reach, **{level: {} for level in levels}}


def row_of(run: Run, stale: str | None = None, family: str = "") -> Row:
    return Row(
        name=run.name,
        model=run.name,
        family=family or run.name,
        run_name=run.name,
        settings=run.settings,
        run=run,
        stale=stale,
    )


def grouped(rows: Iterable[Row]) -> list[list[Row]]:
    """Rows that share their task, labels and test folds. One with no run joins its likeliest."""
    splits: dict[object, dict[object, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in sorted(rows, key=lambda row: row.run is None):
        groups = splits[row.settings.task, row.settings.split, row.is_quick]
        if row.run is None:
            alike = (k for k, (first, *_) in groups.items() if _would_join(row, first))
            groups[next(alike, row.settings.split_seed)].append(row)
        else:
            groups[row.record["inputs"]["labels"], row.record["inputs"]["split"]].append(row)
    return [group for groups in splits.values() for group in groups.values()]


def group_title(rows: Sequence[Row]) -> tuple[str, str]:
    """Its task and split, and what that split amounts to."""
    task, split = rows[0].settings.task, rows[0].settings.split
    return f"{task}{': ' * bool(task)}{split}", _about(rows[0].run)


def stamp(rows: Iterable[Row]) -> str:
    return quick.STAMP if any(row.is_quick for row in rows) else ""


def _would_join(row: Row, other: Row) -> bool:
    return not other.stale and row.settings.split_seed == other.settings.split_seed


def _about(run: Run | None) -> str:
    if run is None:
        return "no results"
    if not run.held_out:
        return "trained on all videos, so not scored"
    apart = "subjects kept apart" if run.record["by_subject"] else "subjects not kept apart"
    folds, videos = len(run.record["folds"]), len(run.held_out)
    tested = counted(videos, "held-out video")
    if run.record.get("test_labels"):
        tested = f"held-out gestures of {counted(videos, 'video')}"
    return f"{counted(folds, 'fold')}, {tested}, {apart}"
