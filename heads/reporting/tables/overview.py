"""One table of every level's scores, for the terminal."""

from collections.abc import Iterable, Sequence

from heads.reporting.parts import MISSING, Number, Table
from heads.reporting.rows import FACTS, Row, group_title, grouped, row_of, stamp
from heads.runs import Run
from heads.scoring.metrics import CLIP, FRAME, GESTURE, MEN, Metric

COLUMNS = {
    "Acc": FRAME[0],
    "F1": FRAME[1],
    "Edit": FRAME[2],
    "F1@10": FRAME[3],
    "F1@50": FRAME[5],
    "Clip": CLIP[0],
    "Gesture": GESTURE[0],
}
LEGEND = (
    "Scores are percentages. Acc, F1 (macro), Edit and F1@k score frames, as means over held-out "
    "videos. Clip and Gesture are accuracies within the true gesture boundaries, as means over "
    "folds. Back and Ahead are the seconds of video that a prediction sees."
)
MEN_NOTE = "Men: right frames over all frames after the first window, labelled or not."
BEYOND_CLIP = "† The model sees more than the clip."


def run_tables(runs: Iterable[Run]) -> list[Table]:
    """A table for each group of runs that share their task, labels and folds."""
    return [overview(rows) for rows in grouped(map(row_of, runs))]


def overview(rows: Sequence[Row], findings: Sequence[str] = ()) -> Table:
    """Best row first."""
    has_men = any(row.score(MEN) is not None for row in rows)
    columns = COLUMNS | ({"Men": MEN} if has_men else {})
    ranked = sorted(rows, key=lambda row: [-(row.score(m[0]) or 0) for m in (FRAME, GESTURE)])
    notes = [BEYOND_CLIP] * any(row.sees_beyond_clip for row in rows) + [MEN_NOTE] * has_men
    return Table(
        name="overview",
        title="{} ({})".format(*group_title(rows)),
        header=["Run", *FACTS, *columns],
        rows=[[r.title, *r.facts, *(_cell(r, m) for m in columns.values())] for r in ranked],
        notes=[*notes, *troubles(rows), *findings],
        stamp=stamp(rows),
    )


def troubles(rows: Sequence[Row]) -> list[str]:
    stale = [f"{row.caption}: {row.stale}" for row in rows if row.stale]
    return stale + [f"{row.caption}: {row.failure}" for row in rows if row.failure]


def _cell(row: Row, metric: Metric) -> str:
    score = row.score(metric)
    return MISSING if score is None else Number(score, suffix=row.dagger(metric))
