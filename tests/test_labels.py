import datetime
import zipfile
from fractions import Fraction
from itertools import pairwise

import numpy as np
import openpyxl
import pytest

import featbank
from featbank import FeatbankError
from featbank.labels import format_labels, read_videos, write_labels
from featbank.timeline import Segment, Timeline
from tests.helpers import DATA, run, run_json, write


def plain(segments):
    return [(float(s.start_s), float(s.end_s), s.label) for s in segments]


def random_segments(seed, labels="abc"):
    random = np.random.default_rng(seed)
    edges = [Fraction(int(ms), 1000) for ms in np.unique(random.integers(0, 4000, 40))]
    spans = [span for span in pairwise(edges) if random.random() < 0.7]
    return [Segment(*span, labels[random.integers(len(labels))]) for span in spans]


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
        ("Dear all,\nsee the videos.\n", "not a label format"),
        ("0,1,a\n", "frames or seconds. Say which with --format"),
        ("0,3,1\n5,9,2\n", "frames or seconds"),
        ("start,end,label\n0,79,a\n80,99,b\n100,120,a\n", "frames or seconds"),
        ("0.0,79.0,1\n80.0,99.0,2\n100.0,120.0,1\n", "frames or seconds"),
        ("2\t5\ta\n", "frames or seconds"),
        ("start_frame,end_frame,label\n7,9,a\n", "from 0 or from 1"),
        ('start,end,label\n0,1,"a\n1,2,b\n', "line 2: a quotation mark is never closed"),
        ("start,end,comment\n0,1,a\n", "no column 'label'"),
        ("video,start,end,label\na,0,1,x\nb,0,1,x\n,1,2,x\n", "line 4: no video"),
        ("start,end,label\n0,1,a\x1b[0m\n", "line 2: a label is up to"),
        ("a\na\n\na\na\n", "line 3: an empty line"),
        ("Frame,Phase\n0,a\n1,a\n1,b\n", "overlaps"),
        ("<annotation><body>\n<track", "line 2: the XML is damaged"),
        ('<annotation><body><track name="a"><el/></track></body></annotation>', "'start' is miss"),
        ("<annotations><version>1.1</version></annotations>", "'CVAT for video' drops tags"),
        ('{"behaviors_conf": 3}', "not laid out as a boris file"),
        ('{"metadata": ', "the JSON is damaged"),
        ("PK\x03\x04", "damaged"),
        ("1 5 G1\n6 G2\n", "line 2: expected a first frame"),
        ("0.0E+00,7.9E+01,1\n8.0E+01,1.69E+02,2\n", "frames or seconds"),
        ("Start (mm.ss),End (mm.ss),label\n0,1.30,a\n", "minutes and seconds"),
        ("start_ms;end_ms;label\n0;3.400;a\n", "thousands separator"),
        ("Step,Start,End,Maneuver\n1,0,3.5,Reach\n", "--attribute"),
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


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("Begin (ms);End (ms);Phase\n0;400;a\n400;1000;b", None),
        ("onset,duration,gesture,phase\n0,0.4,a,x\n0.4 s,0.6,b,x", None),
        ("0.0\t0.4\ta\n0.4\t1.0\tb", None),
        ("start_frame,end_frame,label\n0,9,a\n10,24,b", None),
        ("start_frame,end_frame,label\n0,10,a\n10,25,b", None),
        ("First frame,Last frame,Gesture\n1,10,a\n11,25,b", None),
        ("start,end,label\n0,0.4,a\nstart,end,label\n0.4,1,b", None),
        ("0 9 a\n10 24 b", "frames-from-0"),
        ("start,end,label\n1,10,a\n11,25,b", "frames-from-1"),
        ("Frame\tPhase\n0\ta\n5\tA\n10\tb\n15\tb\n20\tb", None),
        ("Phase,Frame,Notes\na,0\na,5\nb,10,x\nb,15\nb,20", None),
        ("Frame Phase\n0 a\n5 a\n10 b\n15 b\n20 b", None),
        ("### Frame level recognition: ###\n" + "a " * 10 + "b " * 15, None),
    ],
)
def test_units_and_layouts(text, format, tmp_path):
    found = featbank.read_labels(write(tmp_path / "a.txt", text), 25, format=format)
    assert plain(found) == [(0, 0.4, "a"), (0.4, 1, "b")]


def test_utf8_is_never_taken_for_windows_1252(tmp_path):
    text = (DATA / "annotations/label-studio/trial01.json").read_text()
    path = write(tmp_path / "a.json", text.replace("RP(L)", "碴局蔽沥碴"))
    assert featbank.read_labels(path, 25)[0].label == "碴局蔽沥碴"


def save_workbook(path, sheets):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in [["Trial 1"], [], ["Start", "End", "Gesture"], *rows]:
            sheet.append(row)
        sheet["B5"].number_format = "h:mm"
    book.save(path)
    return path


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    rows = [[0, datetime.time(0, 0, 3, 200_000), 1], ["0:03.2", datetime.time(1, 3), "TP"]]
    path = save_workbook(tmp_path / "a.xlsx", {"Labels": rows})
    assert plain(featbank.read_labels(path)) == [(0, 3.2, "1"), (3.2, 63, "TP")]


def test_each_sheet_of_a_workbook_is_a_video_or_a_tier(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", {"A1": [[0, 1, "x"]], "B1": [[0, 2, "y"]]})
    assert {name: found[0].label for name, found in read_videos(path).items()} == {
        "A1": "x",
        "B1": "y",
    }
    assert plain(featbank.read_labels(path, tier="b1")) == [(0, 2, "y")]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("extension", [".csv", ".eaf", ".anvil", ".txt"])
def test_writers_round_trip(seed, extension, tmp_path):
    segments = random_segments(seed, ["=1+1", 'a,"b"', "<é> & ]]>", "RP(L)", "結び", "two words"])
    path = tmp_path / f"a.v2{extension}"
    assert path in write_labels(path, segments, fps=1000)
    found = featbank.read_labels(path, fps=1000)
    if extension == ".txt":  # a line for each frame cannot part two instances that touch
        timeline = Timeline(Fraction(1000), 4000)
        found, segments = timeline.labels(found), timeline.labels(segments)
    assert found == segments


def test_converting_writes_the_specification_and_overwrites_nothing(tmp_path):
    source = write(tmp_path / "a.csv", "start,end,label\n0,1.5,TP\n")
    arguments = ("labels", source, "--to", "anvil", "--out", tmp_path / "out")
    assert len(run_json("featbank", *arguments)["written"]) == 2
    assert 'src="a.spec.xml"' in (tmp_path / "out/a.anvil").read_text()
    assert "<value-el>TP</value-el>" in (tmp_path / "out/a.spec.xml").read_text()
    write(tmp_path / "out/a.anvil", "corrected")
    assert "exists and differs" in run("featbank", *arguments, fails=True).stderr
    assert (tmp_path / "out/a.anvil").read_text() == "corrected"
    assert run("featbank", "labels", source, "--to", "ms-tcn", "--fps", 2).stdout == "TP\n" * 3


def test_one_file_for_many_videos(tmp_path):
    path = write(tmp_path / "all.csv", "Video,Start,End,Label\n../a.mp4,0,1,x\nb,0,2,y\nB,2,3,x\n")
    assert run("featbank", "labels", path).stdout.splitlines()[:2] == [
        "video,start_s,end_s,label",
        "a,0.0,1.0,x",
    ]
    assert len(run_json("featbank", "labels", path, "--video", "b")) == 2
    with pytest.raises(FeatbankError, match="labels 2 videos"):
        featbank.read_labels(path)
    run("featbank", "labels", path, "--to", "elan", "--out", tmp_path / "out")
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["a.eaf", "b.eaf"]


@pytest.mark.parametrize(
    ("start", "repeated", "count", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY e "x">]><annotation>&e;</annotation>', "", 0, "never expanded"),
        ("<annotation>", "<a>", 100_000, "limit of 64 levels"),
        ("", "[", 100_000, "limit of 64 levels"),
        ("[" * 65, "]", 65, "limit of 64 levels"),
        ("start,end,label\n", "0,1,a\n", 1_000_001, "limit of 1,000,000 rows"),
        ("", "a\n", 5_000_001, "limit of 5,000,000 lines"),
    ],
    ids=["entity", "xml", "json", "json-just-over", "rows", "frames"],
)
def test_limits(start, repeated, count, message, tmp_path):
    with pytest.raises(FeatbankError, match=message):
        featbank.read_labels(write(tmp_path / "a.txt", start + repeated * count), 25)


def test_large_files_are_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(65 * 2**20)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(tmp_path / "a.csv", "annotations.xml")
    for name in ("a.csv", "a.zip"):
        with pytest.raises(FeatbankError, match="limit of 64 MB"):
            featbank.read_labels(tmp_path / name)


def test_entities_in_a_workbook_are_not_expanded(tmp_path):
    whole = save_workbook(tmp_path / "a.xlsx", {"Labels": [[0, 1, "TP"]]})
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if b">TP<" in data:
                data = b'<!DOCTYPE a [<!ENTITY e "x">]>' + data.replace(b">TP<", b">&e;<")
            new.writestr(name, data)
    with pytest.raises(FeatbankError, match="XML entities"):
        featbank.read_labels(tmp_path / "b.xlsx")
