"""A methods paragraph, written from the runs' own records."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from featbank.backbones import BACKBONES
from heads.comparison import quick
from heads.reporting.context import Context
from heads.reporting.contrasts import Family
from heads.reporting.group import Group
from heads.reporting.parts import counted
from heads.reporting.rows import Row
from heads.reporting.statistics import FEWEST_TO_RESAMPLE, RESAMPLES

SPLITS = {
    "louo": "leave-one-subject-out cross-validation",
    "loso": "leave-one-trial-out cross-validation",
    "holdout": "a single split of the videos (64% training, 16% validation, 20% test)",
    "instances": "a single split of gesture instances, so that one video feeds training and test",
}
OBJECTIVES = {"supervised": "with the gesture labels", "next-frame": "to predict the next frame"}
OPTIMISERS = {"adamw": "AdamW", "sgd": "SGD"}


def methods(group: Group, families: Sequence[Family], context: Context) -> str:
    rows = list(group.measures)
    sentences = [
        *[quick.WARNING] * bool(group.stamp),
        _data(group, rows[0].record, context.subjects(rows)),
        _split(rows),
        *_shared((row, _model(row, context)) for row in rows),
        *_shared((row, _training(row)) for row in rows),
        *_shared((row, _reach(row)) for row in rows),
        *_budgets(rows),
        _statistics(group, families),
        _versions(rows),
    ]
    return " ".join(sentences)


def _data(group: Group, record: Mapping[str, Any], subjects: Mapping[str, str]) -> str:
    labels = record["labels"]
    people = {subjects.get(video, "") for video in labels}
    return (
        f"We used {counted(len(labels), 'labelled video')}"
        + f" of {counted(len(people), 'subject')}" * all(people)
        + f" ({group.task})" * bool(group.task)
        + f", with {sum(map(len, labels.values())):,} instances of "
        f"{counted(len(record['gestures']), 'gesture')}, scored at {_rate(record['fps'])}."
    )


def _split(rows: Sequence[Row]) -> str:
    record, name = rows[0].record, rows[0].settings.split
    way = SPLITS.get(name, f"the split in {name}")
    if match := re.fullmatch(r"(\d+)fold(-subject)?", name):
        way = f"{match[1]}-fold cross-validation over {'subjects' if match[2] else 'videos'}"
    seeds = _listed(str(row.settings.split_seed) for row in rows)
    apart = "kept apart" if record["by_subject"] else "not kept apart"
    return (
        f"Models were tested by {way}: {counted(len(record['folds']), 'fold')}, split seed "
        f"{seeds}, with subjects {apart} between training and test."
    )


def _shared(described: Iterable[tuple[Row, str]]) -> list[str]:
    """One sentence for all the rows of which the same is true."""
    names = defaultdict(list)
    for row, words in described:
        names[words].append(row.title)
    if len(names) == 1 and len(set(*names.values())) > 1:
        return [f"All models {words}." for words in names]
    return [f"{_listed(found)} {words}." for words, found in names.items()]


def _model(row: Row, context: Context) -> str:
    asked, specs = row.settings, row.record["sets"]
    if asked.end_to_end:
        inputs = "whole gestures" if asked.uses_boundaries else "sliding windows"
        return f"trained the {asked.head} head end to end with {_backbone(specs[0])}, on {inputs}"
    heads = f"the {asked.head} head"
    if len(asked.heads) > 1:
        heads = f"the mean of {len(asked.heads)} heads ({_listed(asked.heads)})"
    sets = zip(specs, map(context.tuning, asked.feature_sets), strict=True)
    features = ", joined with ".join(_features(row, spec, tuning) for spec, tuning in sets)
    decodes = row.record["folds"][0]["model"]["evidence"]
    decoder = ", and decoded with the order and durations of the training gestures"
    return f"used {heads} on {features}" + decoder * bool(decodes)


def _features(row: Row, spec: Mapping[str, Any], tuning: Mapping[str, Any]) -> str:
    if spec.get("imported"):
        return f"imported features, at {_rate(spec['fps'])}"
    if not tuning:
        return f"frozen features from {_backbone(spec)}"
    aim = OBJECTIVES.get(tuning["objective"], f"with the objective {tuning['objective']}")
    videos = "on each fold's training videos" if tuning["split"] else "once for all folds"
    videos += " on a separate archive of videos" * bool(tuning.get("archive"))
    videos += ", test videos included" * ("transductive" in row.record["marks"])
    recipe = "the published recipe" if tuning["recipe"] == "paper" else "featbank's default recipe"
    changes = "".join(f", {key} {tuning[key]}" for key in ("steps", "batch") if tuning[key])
    return (
        f"features from {_backbone({**spec, **tuning['start']})}, tuned {aim} {videos} "
        f"({recipe}{changes}, seed {tuning['seed']})"
    )


def _backbone(spec: Mapping[str, Any]) -> str:
    volumes = "{} of {}×{} pixels".format(counted(spec["frames"], "frame"), *spec["size"])
    return (
        f"the backbone {spec['backbone']} ({_weights(spec)}; {volumes} at {_rate(spec['fps'])}"
        + f", stride {spec['stride']}" * bool(spec["stride"] > 1)
        + "".join(f", {key} {spec[key]}" for key in ("grid", "views") if spec[key] > 1)
        + ", cropped" * ("crop" in spec)
        + ")"
    )


def _training(row: Row) -> str:
    recipe, seeds = row.record.get("schedule"), row.settings.seeds
    if not any(fold["curve"] for fold in row.record["folds"]):
        return "needed no further training"
    how = f"by the {row.settings.recipe} recipe"
    if recipe:
        phases = recipe.get("phases") or [recipe]
        length = counted(
            sum(p["length"] for p in phases), "epoch" if recipe["in_epochs"] else "step"
        )
        if recipe.get("scales"):
            length = f"up to {max(f['curve'][-1]['step'] for f in row.record['folds'])} steps"
        rates = _listed(f"{p[k]:g}" for p in phases for k in p if k.endswith("_rate"))
        name = recipe["optimiser"]
        name = "Adam" if name == "adamw" and not recipe["weight_decay"] else OPTIMISERS.get(name)
        how += f" ({name}, learning rate {rates}, {length}, batches of {recipe['batch']})"
    withheld = any(fold["validation"] for fold in row.record["folds"])
    return (
        f"trained {how} with seed{'s' * (len(seeds) > 1)} {_listed(map(str, seeds))}"
        + ", with validation data withheld" * withheld
        + "; the last step was scored"
    )


def _reach(row: Row) -> str:
    spans = (row.record["lookback_s"], row.record["lookahead_s"])
    back, ahead = ("without limit" if span is None else f"{span:.1f} s" for span in spans)
    sight = (
        "saw whole gestures"
        if row.settings.uses_boundaries
        else f"looked back {back} and ahead {ahead}"
    )
    return sight + "".join(f" ({mark})" for mark in row.record["marks"])


def _budgets(rows: Sequence[Row]) -> list[str]:
    shares = [row.facts[0] for row in rows if row.settings.annot < 1]
    sentence = "Smaller label budgets kept {} of each gesture's training instances."
    return [sentence.format(_listed(shares))] if shares else []


def _statistics(group: Group, families: Sequence[Family]) -> str:
    unit, count = group.truth.unit, len(group.truth.unit_names)
    if count < 2:
        return f"With a single held-out {unit}, no interval or test is possible."
    way = f"studentised bootstrap intervals ({RESAMPLES:,} resamples; Student's t where scores tie)"
    way = way if count >= FEWEST_TO_RESAMPLE else "Student's t intervals"
    text = f"The 95% intervals are {way} over {counted(count, unit)}, after averaging over seeds."
    if not families:
        return text
    metrics = _listed(f"{f.metric.title.lower()} ({f.metric.averaging})" for f in families)
    return (
        f"{text} Differences in {metrics} were tested by two-sided paired permutation over "
        f"{unit}s, at 5% after Holm's correction within each metric and kind of comparison."
    )


def _versions(rows: Sequence[Row]) -> str:
    used = (f"{name} {number}" for row in rows for name, number in row.record["versions"].items())
    return f"The software was {_listed(used)}."


def _weights(spec: Mapping[str, Any]) -> str:
    named = BACKBONES[spec["backbone"]].pretrained if spec["backbone"] in BACKBONES else {}
    names = {found.sha256: f"{name} weights" for name, found in named.items()}
    return (names | {"random": "random weights", "none": "no weights"}).get(
        spec["weights"], f"weights {spec['weights'][:12]}"
    )


def _rate(fps: str) -> str:
    return "each video's own rate" if fps == "native" else f"{float(Fraction(fps)):.4g} fps"


def _listed(words: Iterable[str]) -> str:
    *others, last = dict.fromkeys(words)
    return f"{', '.join(others)} and {last}" if others else last
