"""Ideal sequences and the stretches of a prediction, on cases worked by hand."""

from fractions import Fraction

import numpy as np
import pytest

import featbank
from featbank.study.folder import Study
from featbank.study.ideal import ideal_of
from featbank.timeline import Segment, Timeline
from heads.predictions import Predictions
from heads.reviewing.departures import departures
from heads.use.stretches import stretches_of
from tests.helpers import write

LINE = '["A", "B", "C", "D"]'
LOOP = '["S", { repeat = ["A", "B", "C", { optional = "D" }] }, "E"]'
TWICE = '["S", { repeat = ["A", "B"], times = 2 }]'


@pytest.mark.parametrize(
    ("ideal", "performed", "expected"),
    [
        (LINE, "ABCD", []),
        (LINE, "-AB-CD-", []),
        (LINE, "ACD", ["1 skipped B"]),
        (LINE, "BC", ["0 skipped A", "2 skipped D"]),
        (LINE, "ABABCD", ["2 repeated A", "3 repeated B"]),
        (LINE, "ACBD", ["2 out of order B"]),
        (LINE, "DABC", ["0 out of order D"]),
        (LINE, "ADBCD", ["1 out of order D"]),
        (LINE, "ABXCD", ["2 extra X"]),
        (LINE, "--", [f"0 skipped {gesture}" for gesture in "ABCD"]),
        (LOOP, "SABCE", []),
        (LOOP, "SABCDABCABCDE", []),
        (LOOP, "SE", [f"1 skipped {gesture}" for gesture in "ABC"]),
        (LOOP, "SABCDACDABCE", ["6 skipped B"]),
        (LOOP, "SABCDABABCE", ["7 repeated A", "8 repeated B"]),
        (LOOP, "SACDABCDABCBE", ["2 skipped B", "11 repeated B"]),  # in different passes
        ('["A", "B", "C", "A", "D", "E"]', "BCADEA", ["5 out of order A"]),
        (TWICE, "SABAB", []),
        (TWICE, "SAB", ["3 skipped A", "3 skipped B"]),
    ],
)
def test_departures(ideal, performed, expected, tmp_path):
    """Each letter lasts a second, and a dash is the background."""
    write(tmp_path / "study.toml", f"ideal = {ideal.lower()}")
    steps = ideal_of(Study(tmp_path).config.ideal, "any task", "SABCDE")
    spans = [Segment(Fraction(n), Fraction(n + 1), label) for n, label in enumerate(performed)]
    assert [f"{d.time_s} {d.kind} {d.gesture}" for d in departures(spans, steps, "-")] == expected


@pytest.mark.parametrize(
    "ideal",
    ['"A, B"', "[]", '["A", 2]', '[{ loop = ["A"] }]', '[{ repeat = "A", times = 0 }]'],
)
def test_a_malformed_sequence_is_refused_with_an_example(ideal, tmp_path):
    write(tmp_path / "study.toml", f"ideal = {ideal}")
    with pytest.raises(featbank.FeatbankError, match=r"study.toml, 'ideal': expected .* such as"):
        Study(tmp_path)


def test_each_task_has_its_own_sequence(tmp_path):
    write(tmp_path / "study.toml", '[ideal]\nPT = ["A"]\nKT = ["B"]')
    ideals = Study(tmp_path).config.ideal
    assert [ideal_of(ideals, task, "AB") for task in ("kt", "PT", "other")] == [["B"], ["A"], []]


@pytest.mark.parametrize(
    ("ideal", "warning"),
    [('ideal = ["red", "gren"]', "Did you mean 'green'?"), ('ideal.KT = ["red"]', "no task 'KT'")],
)
def test_check_finds_names_that_the_study_lacks(ideal, warning, study):
    write(study / "study.toml", ideal)
    assert warning in featbank.check(study, sheet=False).warnings[0]


def stretches(*runs, brief_s=1):
    """From (samples, probabilities) at 5 fps, in a video that ends between two samples."""
    rows = np.array([row for count, row in runs for _ in range(count)], np.float32)
    predictions = Predictions(Timeline(Fraction(5), len(rows)), tuple("ABC"), rows)
    found = stretches_of(predictions, Fraction(2 * len(rows) - 1, 10), brief_s)
    return [
        [(float(s.start_s), float(s.end_s), s.label) for s in spans]
        for spans in (found.gestures, found.uncertain)
    ]


def test_a_brief_gesture_joins_its_likelier_neighbour():
    runs = (5, [1, 0, 0]), (4, [0.1, 0.6, 0.3]), (3, [0, 0, 1]), (1, [1, 0, 0]), (3, [0, 0, 1])
    assert stretches(*runs)[0] == [(0, 1, "A"), (1, 3.1, "C")]
    assert len(stretches(*runs, brief_s=0)[0]) == 5
    assert stretches((2, [0, 1, 0]))[0] == [(0, 0.3, "B")]


def test_only_lasting_doubt_is_marked():
    sure, unsure = [0.9, 0.1, 0], [0.5, 0.3, 0.2]
    runs = (4, unsure), (5, sure), (3, unsure), (1, sure), (3, unsure), (5, sure)
    assert stretches(*runs)[1] == [(1.8, 3.2, "A")]
