"""Tables of what scores leave out: the labels, delay and calibration, and cost."""

from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from statistics import fmean, stdev

import numpy as np

from featbank.clips import clip_ends
from featbank.timeline import Segment, Timeline
from heads.reporting.group import Group
from heads.reporting.parts import MISSING, Number, Table, counted
from heads.reporting.rows import FACTS, Row


def gesture_table(row: Row, descriptions: Mapping[str, str], colours: Mapping[str, str]) -> Table:
    """Of the labels that a run was trained and scored with."""
    fps, labels = Fraction(row.record["fps"]), row.record["labels"]
    found = defaultdict(list)
    for video, segments in labels.items():
        for segment in map(Segment.from_json, segments):
            clips = len(clip_ends(Timeline.covering(segment.end_s, fps), segment))
            found[segment.label].append((video, float(segment.end_s - segment.start_s), clips))
    total_s = sum(length_s for instances in found.values() for _, length_s, _ in instances)
    described = any(map(descriptions.get, found))
    rows = []
    for gesture in row.record["gestures"]:
        videos, lengths_s, clips_each = zip(*found[gesture], strict=True)
        counts = (len(videos), len(set(videos)), sum(clips_each))
        rows.append(
            [
                *[gesture, descriptions.get(gesture, "")][: 1 + described],
                *(Number(count, ",") for count in counts),
                Number(100 * sum(lengths_s) / total_s),
                Number(fmean(lengths_s)),
                Number(stdev(lengths_s)) if len(videos) > 1 else MISSING,
                *(Number(min(lengths_s)), Number(max(lengths_s))),
            ]
        )
    header = ["Gesture", "Description"][: 1 + described]
    return Table(
        name="gestures",
        title="The gestures",
        header=[
            *header,
            "Instances",
            "Videos",
            "Clips",
            "Time",
            "Mean",
            "SD",
            "Shortest",
            "Longest",
        ],
        details=[*[""] * (len(header) + 3), "%", "s", "s", "s", "s"],
        rows=rows,
        notes=[f"{counted(len(labels), 'video')}, with {total_s / 60:.1f} labelled minutes."],
        text_columns=len(header),
        colours=colours,
    )


def timing_table(group: Group) -> Table:
    rows = []
    for row in group.online:
        measures = group.measures[row]
        caught = measures.delays_s[np.isfinite(measures.delays_s)]
        delays = [Number(np.quantile(caught, q)) if len(caught) else MISSING for q in (0.5, 0.9)]
        changes = len(measures.delays_s)
        missed = Number(100 - 100 * len(caught) / changes) if changes else MISSING
        rows.append([row.title, *row.facts, *delays, missed, Number(measures.calibration_error)])
    return Table(
        name="delay-and-calibration",
        title="Delay and calibration",
        header=["Model", *FACTS, "Median delay", "90th percentile", "Missed", "Calibration error"],
        details=["", "", "s", "s", "s", "s", "%", "points"],
        rows=rows,
        notes=[
            "Delay runs from a change of gesture to the first right answer, plus the model's "
            "look-ahead. A gesture that ends before any is missed, and has no delay. Calibration "
            "error is the mean gap between confidence and accuracy, in ten bins. All are pooled "
            "over held-out videos and seeds."
        ],
    )


def cost_table(group: Group) -> Table:
    rows = []
    for row in (row for row in group.rows if row.run):
        record = row.record
        fits, rate = len(record["folds"]) * len(row.settings.seeds), record.get("frames_per_s")
        covers = "backbone and head" if row.settings.end_to_end else "head only"
        rows.append(
            [
                *(row.title, covers, record.get("device", MISSING), *row.facts),
                Number(record["parameters"], ","),
                Number(record["training_s"] / fits, ",.1f"),
                Number(rate, ",.0f") if rate and not row.settings.uses_boundaries else MISSING,
            ]
        )
    return Table(
        name="cost",
        title="Cost",
        header=["Model", "Counts", "Device", *FACTS, "Parameters", "Training", "Prediction"],
        details=["", "", "", "", "s", "s", "", "s per fold and seed", "frames/s"],
        rows=rows,
        notes=[
            "Wall-clock times of the command that finished the run, with its testing. A head "
            "reads stored features, so its figures leave out its backbone."
        ],
        text_columns=3,
    )
