from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

import featbank
from featbank import FeatbankError
from featbank.labels import format_labels
from featbank.timeline import Segment, Timeline
from tests.helpers import DATA, run, write

SPANS = [(0, 3.2), (3.2, 6.8), (6.8, 10.4), (12, 15.8), (15.8, 20)]
NAMES = ["RP(L)", "PP(L)", "RP(R)", "TP", "PP(R)"]


def plain(segments):
    return [(float(s.start_s), float(s.end_s), s.label) for s in segments]


def random_segments(seed, labels="abc"):
    random = np.random.default_rng(seed)
    edges = [Fraction(int(ms), 1000) for ms in np.unique(random.integers(0, 4000, 40))]
    spans = [span for span in pairwise(edges) if random.random() < 0.7]
    return [Segment(*span, labels[random.integers(len(labels))]) for span in spans]


@pytest.mark.parametrize("folder", ["csv-seconds", "csv-mmss", "csv-semicolon", "jigsaws-named"])
def test_formats_agree(folder):
    (path,) = (DATA / "annotations" / folder).iterdir()
    expected = [(*span, name) for span, name in zip(SPANS, NAMES, strict=True)]
    assert plain(featbank.read_labels(path, fps=25)) == expected


def test_the_command_prints_csv_and_asks_for_a_missing_rate():
    path = DATA / "annotations/jigsaws/trial01.txt"
    assert run("featbank", "labels", path, "--fps", 25).stdout.startswith(
        "start_s,end_s,label\n0.0,3.2,G1\n"
    )
    assert "--fps" in run("featbank", "labels", path, fails=True).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_spreadsheets_as_people_save_them(encoding, separator, tmp_path):
    text = (
        "Trial 1,,\r\n,,\r\n Gesture ,Start (s),END\r\nNœud  serré,0,1.5\r\n,,\r\nb,01:02.5,1:00:00"
    )
    (tmp_path / "a.csv").write_bytes(text.replace(",", separator).encode(encoding))
    assert plain(featbank.read_labels(tmp_path / "a.csv")) == [
        (0, 1.5, "Nœud serré"),
        (62.5, 3600, "b"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,end,label\n0,2,a\n1,3,b\n", r"a.csv, line 3: 'b' .* overlaps 'a' on line 2"),
        ("start,end,label\n2,1,a\n", "line 2: 'a' must end after"),
        ("start,end,label\n-1,1,a\n", "line 2: the start '-1' is not a time"),
        ("start,end,label\n0,nan,a\n", "line 2: the end 'nan' is not a time"),
        ("start,end,label\n0,1,\n", "line 2: no label"),
        ("start,end,label\n0,1,5,a\n", "line 2: more cells"),
        ("0,1,a\n", "not a label format"),
        ("1 5 G1\n6 G2\n", "line 2: expected a first frame"),
        ("0 5 G1\n", "line 1: frame 0"),
        ("\n", "empty"),
    ],
)
def test_bad_labels_name_the_line(text, message, tmp_path):
    with pytest.raises(FeatbankError, match=message):
        featbank.read_labels(write(tmp_path / "a.csv", text), fps=25)


@pytest.mark.parametrize("seed", range(5))
def test_csv_round_trips_and_holds_no_formula(seed, tmp_path):
    segments = random_segments(seed, ["=1+1", "'=x", 'a,"b"', "@é", "-", "[red]"])
    text = format_labels(segments)
    assert featbank.read_labels(write(tmp_path / "a.csv", text)) == segments
    assert not any(f",{sign}" in text for sign in "=@-")


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("fps", [5, 25, Fraction(25, 2)])
def test_alignment_agrees_with_the_obvious_way(seed, fps):
    segments, timeline = random_segments(seed), Timeline.covering(Fraction(7, 2), Fraction(fps))
    times = [k / timeline.fps for k in range(timeline.count)]
    expected = [next((s.label for s in segments if s.start_s <= t < s.end_s), None) for t in times]
    assert timeline.labels(segments) == expected
