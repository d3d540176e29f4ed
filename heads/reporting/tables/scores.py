"""Tables of a group's scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from heads.reporting.contrasts import Family
from heads.reporting.group import Group
from heads.reporting.parts import MISSING, Number, Table, counted
from heads.reporting.rows import FACTS
from heads.reporting.tables.overview import BEYOND_CLIP, MEN_NOTE
from heads.scoring.metrics import CLIP, FRAME, GESTURE, MEN, POOLED, Metric

REACH_NOTE = "Back and Ahead are the seconds of video that a prediction sees."
LEVELS = {
    "frame": ("Frame scores, online where Ahead is 0", (*FRAME, POOLED, MEN)),
    "clip": ("Clip scores, within the true boundaries", CLIP),
    "gesture": ("Gesture scores, given the true boundaries", GESTURE),
}
FAMILIES = {
    "baseline": ("differences from the baseline", "Baseline", "Verdict"),
    "budget": ("change with fewer labels", "Compared with", "Verdict"),
    "robustness": (
        "change with fewer labels, less the baseline's change",
        "Baseline",
        "Its drop",
    ),
}


def level_tables(group: Group) -> list[Table]:
    """The level that the group is ranked by comes first."""
    levels = sorted(LEVELS, key=lambda level: level != group.level)
    return [_level(group, level) for level in levels if group.having(LEVELS[level][1][0])]


def _level(group: Group, level: str) -> Table:
    title, listed = LEVELS[level]
    metrics = [m for m in listed if any(row.score(m) is not None for row in group.rows)]
    units = counted(len(group.truth.unit_names), group.truth.unit)
    notes = [f"Percentages, with 95% intervals over {units}. {REACH_NOTE}"]
    if any(len(row.settings.seeds) > 1 for row in group.measures):
        notes.append("Scores are means over seeds; ± is the standard deviation between seeds.")
    notes += [BEYOND_CLIP] * any(row.dagger(metrics[0]) for row in group.rows)
    return Table(
        name=f"{level}-scores",
        title=title,
        header=["Model", *FACTS, *map(_short, metrics)],
        details=["", "", "s", "s", *(metric.averaging for metric in metrics)],
        rows=[[r.title, *r.facts, *(group.cell(r, m) for m in metrics)] for r in group.rows],
        notes=notes + [MEN_NOTE] * (MEN in metrics),
    )


def _short(metric: Metric) -> str:
    words = metric.title.removeprefix(metric.level.removesuffix("_pooled").capitalize()).strip()
    return words[0].upper() + words[1:]


def family_table(family: Family, unit: str) -> Table:
    title, other, verdict = FAMILIES[family.kind]
    rows = [
        [
            *(c.row.title, c.other.caption, family.verdict(c), *c.row.facts, c.difference),
            *(Number(c.p, ".2g"), Number(c.adjusted_p, ".2g")),
        ]
        for c in family.contrasts
    ]
    if family.kind == "budget":
        for cells, contrast in zip(rows, family.contrasts, strict=True):
            cells[1] = f"{contrast.other.title} at {contrast.other.facts[0]}"
    note = (
        f"Paired permutation test over {counted(family.units, unit)}, two-sided, with Holm's "
        "correction over this table's rows. The 95% intervals are not corrected."
    )
    if family.kind == "robustness":
        note += " A positive difference means that the model loses less than the baseline does."
    return Table(
        name=f"{family.kind}-{family.metric.key}".replace(".", "-").replace("@", "-"),
        title=f"{family.metric.title}: {title}",
        header=["Model", other, verdict, *FACTS, "Difference", "p", "Adjusted p"],
        details=["", "", "", "", "s", "s", f"points, {family.metric.averaging}", "", "Holm"],
        rows=rows,
        notes=[note, *([] if family.can_pass else family.findings(unit))],
        text_columns=3,
    )


def recall_table(group: Group, colours: Mapping[str, str]) -> Table:
    rows = []
    for row in group.ranked:
        counts = group.measures[row].counts[group.level].sum(0)
        rows.append([row.title, *row.facts, *map(_percent, counts.diagonal(), counts.sum(1))])
    return Table(
        name="recall",
        title=f"Recall of each gesture, by {group.things}",
        header=["Model", *FACTS, *group.truth.gestures],
        rows=rows,
        notes=[f"Percentages, pooled over held-out videos and seeds. {REACH_NOTE}"],
        colours=colours,
    )


def video_table(group: Group) -> Table:
    truth = group.truth
    labels = [[name, subject] for name, subject in zip(truth.names, truth.subjects, strict=True)]
    header = ["Video", "Subject"][: 1 + (truth.unit == "subject")]
    columns = [group.measures[row].accuracies(group.level) for row in group.ranked]
    return _by_column(group, header, labels, columns, "Percentages, as means over seeds.")


def subject_table(group: Group) -> Table:
    truth, columns = group.truth, []
    for row in group.ranked:
        found = group.measures[row].accuracies(group.level)
        sums, counts = (np.bincount(truth.units, x) for x in (np.nan_to_num(found), found >= 0))
        columns.append(sums / np.where(counts, counts, np.nan))
    labels = [[str(name)] for name in truth.unit_names]
    note = "Percentages, as means over the subject's videos and over seeds."
    return _by_column(group, ["Subject"], labels, columns, note)


def published_table(quoted: Sequence[Mapping[str, Any]]) -> Table:
    metrics = [metric for metric in FRAME if any(metric.score in row for row in quoted)]
    texts = [key for key in ("data", "note", "source") if any(key in row for row in quoted)]
    return Table(
        name="quoted",
        title="Figures quoted from other papers",
        header=["Model", *map(str.capitalize, texts), *(metric.title for metric in metrics)],
        rows=[
            [
                f"{row['name']} (quoted)",
                *(row.get(key, "") for key in texts),
                *(Number(row[m.score], "") if m.score in row else MISSING for m in metrics),
            ]
            for row in quoted
        ],
        notes=[
            "Not run here, and so neither ranked nor tested. Averaging, look-ahead and labels "
            "are each source's own."
        ],
        text_columns=1 + len(texts),
    )


def _by_column(
    group: Group, header: list[str], labels: list[list[str]], columns: list[Any], note: str
) -> Table:
    """A column for each model."""
    cells = ([MISSING if np.isnan(x) else Number(x) for x in row] for row in np.transpose(columns))
    return Table(
        name=f"by-{header[0].lower()}",
        title=f"{group.level.capitalize()} accuracy of each {header[0].lower()}",
        header=[*header, *(row.caption for row in group.ranked)],
        details=[""] * len(header) + [row.facts_in_words for row in group.ranked],
        rows=[label[: len(header)] + found for label, found in zip(labels, cells, strict=True)],
        notes=[note],
        text_columns=len(header),
    )


def _percent(part: float, whole: float) -> str:
    return Number(100 * part / whole) if whole else MISSING
