"""A group's part of the report: its tables and figures, in order."""

import base64
import gzip
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from heads.reporting.colours import UNLABELLED
from heads.reporting.context import Context
from heads.reporting.contrasts import Family, budget_ladders
from heads.reporting.figures import learning, scores, timelines
from heads.reporting.group import MOST_IN_FIGURES, Group
from heads.reporting.measures import Ints
from heads.reporting.methods import methods
from heads.reporting.parts import Figure, Findings, Heading, Part, Text, Viewer
from heads.reporting.tables import facts
from heads.reporting.tables import scores as tables
from heads.reporting.tables.overview import overview, troubles

Colours = Mapping[str, str]
MOST_FINDINGS = 8


def section(
    group: Group, families: Sequence[Family], colours: Colours, context: Context, level: int
) -> Iterator[Part]:
    """`level` is that of the group's own heading."""
    yield Heading(level, *group.title)
    yield from (Text(trouble, "warning") for trouble in troubles(group.rows))
    if not group.measures:
        yield overview(group.rows)
        return
    subsections = {
        "Results": _results(group, families),
        "Label budgets": _budgets(group, families),
        "Predictions over time": _over_time(group, colours),
        "Gesture by gesture": _by_gesture(group, colours, context),
        "Subjects and videos": _by_video(group),
        "Training and features": _learning(group, colours, context),
        "Methods": [Text(methods(group, families, context), "methods")],
    }
    for title, parts in subsections.items():
        if found := list(parts):
            yield from (Heading(level + 1, title), *found)


def findings(group: Group, families: Sequence[Family]) -> list[str]:
    """In plain words. Of a long list, only the count."""
    unscored = [m.title for m in group.asked if group.measures and m not in group.metrics]
    sentences = [f"{title}: no model here has this score." for title in unscored]
    if group.measures and not group.baselines:
        sentences.append(f"The baseline {group.baseline} has no results here to compare with.")
    if families and not any(family.can_pass for family in families):
        shortfall = families[0].shortfall(group.truth.unit)
        return [*sentences, f"These models cannot be told apart: there are {shortfall}"]
    for family in families:
        found, clear = family.findings(group.truth.unit), [c.is_clear for c in family.contrasts]
        if len(found) > MOST_FINDINGS:
            found = [
                f"{family.topic}: {sum(clear)} of {len(clear)} comparisons show a difference. "
                f"In {clear.count(False)}, the two cannot be told apart."
            ]
        sentences += found
    return sentences


def _results(group: Group, families: Sequence[Family]) -> Iterator[Part]:
    unit = group.truth.unit
    first, *others = tables.level_tables(group)
    yield first
    yield Figure(
        name="ranking",
        title=f"{group.metric.title} of each model",
        note="Dots are means, and bars their 95% intervals."
        + f" Grey ticks are single {unit}s." * group.has_unit_scores,
        draw=partial(scores.ranking, group),
    )
    if sentences := findings(group, families):
        yield Findings(sentences)
    yield from (tables.family_table(f, unit) for f in families if f.kind == "baseline")
    yield from others


def _budgets(group: Group, families: Sequence[Family]) -> Iterator[Part]:
    if ladders := budget_ladders(group.ranked):
        yield Figure(
            name="label-budgets",
            title=f"{group.metric.title} against the share of labels",
            note="Bars are 95% intervals." + _only(len(ladders), MOST_IN_FIGURES),
            draw=partial(scores.budgets, group, ladders[:MOST_IN_FIGURES]),
        )
    yield from (tables.family_table(f, group.truth.unit) for f in families if f.kind != "baseline")


def _over_time(group: Group, colours: Colours) -> Iterator[Part]:
    if not (rows := group.online):
        return
    yield Figure(
        name="ribbons",
        title="Truth against prediction",
        note=f"The best, median and worst video of {rows[0].caption}. Ribbons show the first seed; "
        "frame accuracies are means over seeds." + _only(len(rows), timelines.MOST_RIBBONS),
        draw=partial(timelines.ribbons, group, colours),
    )
    yield _viewer(group, colours)
    yield facts.timing_table(group)
    yield Figure(
        name="delay",
        title="Delay until a new gesture is recognised",
        note="Missed gestures keep a line below 100%." + _only(len(rows), MOST_IN_FIGURES),
        draw=partial(timelines.delay, group),
    )
    yield Figure(
        name="calibration",
        title="Calibration",
        note="Below the dotted line, a model is surer than it should be."
        + _only(len(rows), MOST_IN_FIGURES),
        draw=partial(timelines.calibration, group),
    )


def _by_gesture(group: Group, colours: Colours, context: Context) -> Iterator[Part]:
    yield facts.gesture_table(group.ranked[0], context.study.config.gestures, colours)
    yield tables.recall_table(group, colours)
    yield Figure(
        name="confusions",
        title=f"Confusions, by {group.things}",
        note="Rows are true gestures and columns predicted ones, in percent of the row, pooled "
        "over held-out videos and seeds." + _only(len(group.ranked), MOST_IN_FIGURES),
        draw=partial(scores.confusions, group, colours),
    )


def _by_video(group: Group) -> Iterator[Part]:
    if group.truth.unit == "subject":
        yield tables.subject_table(group)
    yield tables.video_table(group)


def _learning(group: Group, colours: Colours, context: Context) -> Iterator[Part]:
    yield facts.cost_table(group)
    curves = {r.caption: [fold["curve"] for fold in r.record["folds"]] for r in group.featured}
    fresh = [row for row in group.featured[::-1] if not row.stale]
    for name, row in {found: r for r in fresh for found in r.settings.feature_sets}.items():
        which = f" {name}" * (len(row.settings.feature_sets) > 1)
        curves[f"The backbone{which} of {row.caption}"] = context.tuning_curves(name)
    if curves := {name: folds for name, folds in curves.items() if any(folds)}:
        yield Figure(
            name="training",
            title="Training curves",
            note="A line for each fold, of the first seed. Test videos are never scored during "
            "training." + _only(len(group.ranked), MOST_IN_FIGURES),
            draw=partial(learning.curves, curves),
        )
    for row in group.ranked:
        if (stored := context.features(row)) is not None:
            tuned = " The backbone is the first fold's, and trained on some of these videos."
            yield Figure(
                name="feature-map",
                title=f"A map of the features of {row.caption}",
                note="t-SNE of a sample of labelled frames: neighbours have similar features."
                + tuned * bool(context.tuning(row.settings.feature_sets[0])),
                draw=partial(learning.feature_map, stored, group.truth, colours),
            )
            return


def _viewer(group: Group, colours: Colours) -> Viewer:
    truth = group.truth
    models = [
        {
            "name": row.caption,
            "facts": row.facts_in_words,
            "labels": _packed(group.measures[row].guesses),
        }
        for row in group.online
    ]
    return Viewer(
        {
            "fps": float(truth.fps),
            "gestures": ["unlabelled", *truth.gestures],
            "colours": [UNLABELLED, *(colours[gesture] for gesture in truth.gestures)],
            "videos": truth.names,
            "lengths": [len(video.labels) for video in truth.videos],
            "truth": _packed(video.labels for video in truth.videos),
            "models": models,
        }
    )


def _packed(videos: Iterable[Ints]) -> str:
    """All videos' gesture numbers, from 0 for unlabelled: 16 bits each, gzipped, in Base64."""
    numbers = (np.concatenate(list(videos)) + 1).astype("<u2")
    return base64.b64encode(gzip.compress(numbers.tobytes(), 6, mtime=0)).decode()


def _only(count: int, most: int) -> str:
    return f" Only the best {most} of {count} models are drawn." if count > most else ""
