"""Tables of runs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from featbank.clips import CLIP_SPAN_S
from heads.runs import Run

COLUMNS = {
    "Acc": ("frame", "accuracy"),
    "F1": ("frame", "macro_f1"),
    "Edit": ("frame", "edit"),
    "F1@10": ("frame", "f1@10"),
    "F1@50": ("frame", "f1@50"),
    "Clip": ("clip", "accuracy"),
    "Gesture": ("gesture", "accuracy"),
}
LEGEND = (
    "Scores are percentages. Acc, F1 (macro), Edit and F1@k score frames, as means over held-out "
    "videos. Clip and Gesture are accuracies within the true gesture boundaries, as means over "
    "folds. Back and Ahead are the seconds of video that a prediction sees."
)
MEN_COLUMN = {"Men": ("men", "accuracy")}
MEN_NOTE = "Men: right frames over all frames after the first window, labelled or not."
BEYOND_CLIP = "† The model sees more than the clip."


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]  # the first column is text; the others are figures
    notes: list[str]


def run_tables(runs: Iterable[Run], stale: Mapping[str, str] | None = None) -> list[Table]:
    """A table for each group of runs that share their task, labels and folds, best run first."""
    groups = defaultdict(list)
    for run in runs:
        inputs = run.record["inputs"]
        groups[run.settings.task, run.settings.split, inputs["labels"], inputs["split"]].append(run)
    return [_table(group, stale or {}) for _, group in sorted(groups.items())]


def _table(runs: list[Run], stale: Mapping[str, str]) -> Table:
    runs = sorted(
        runs, key=lambda run: [-run.scores[k].get("accuracy", 0) for k in ("frame", "gesture")]
    )
    columns = COLUMNS | (MEN_COLUMN if any("men" in run.scores for run in runs) else {})
    rows = [_row(run, columns, run.name in stale) for run in runs]
    notes = [BEYOND_CLIP] if any(map(_sees_beyond_clip, runs)) else []
    notes += [MEN_NOTE] * (columns != COLUMNS)
    notes += [f"{run.name} is stale. {stale[run.name]}" for run in runs if run.name in stale]
    return Table(_title(runs[0]), ["Run", "Labels", "Back", "Ahead", *columns], rows, notes)


def _title(run: Run) -> str:
    task, folds = run.settings.task, len(run.record["folds"])
    if not run.held_out:
        about = "trained on all videos, so not scored"
    else:
        apart = "subjects kept apart" if run.record["by_subject"] else "subjects not kept apart"
        about = f"{folds} fold{'s' * (folds > 1)}, {len(run.held_out)} held-out videos, {apart}"
    return f"{task}{': ' * bool(task)}{run.settings.split} ({about})"


def _row(run: Run, columns: Mapping[str, tuple[str, str]], is_stale: bool) -> list[str]:
    cells = [
        run.marked_name + " (stale)" * is_stale,
        f"{100 * run.settings.annot:g}%",
        *(
            "all" if (s := run.record[key]) is None else f"{s:.1f}"
            for key in ("lookback_s", "lookahead_s")
        ),
    ]
    for level, metric in columns.values():
        value = run.scores.get(level, {}).get(metric)
        mark = "†" if level in ("clip", "gesture") and _sees_beyond_clip(run) else ""
        cells.append("–" if value is None else f"{value:.1f}{mark}")
    return cells


def _sees_beyond_clip(run: Run) -> bool:
    back_s, ahead_s = run.record["lookback_s"], run.record["lookahead_s"]
    return back_s is not None and (back_s > float(CLIP_SPAN_S) or ahead_s > 0)
