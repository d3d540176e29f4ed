"""The files of each annotation tool and data set."""

import json
import shutil
import zipfile

import pytest
import tomli_w

import featbank
import heads
from featbank import FeatbankError
from featbank.labels import read_videos
from featbank.study.dataset import read_dataset
from featbank.study.folder import Study
from tests.helpers import DATA, edit, noise, run, run_json, write, write_video
from tests.test_labels import plain, random_segments

EXAMPLES = DATA / "annotations"
EXPECTED = json.loads((EXAMPLES / "expected.json").read_text())
SEGMENTS = list(map(tuple, EXPECTED["segments"]))


def example(folder):
    return EXAMPLES / folder / EXPECTED["folders"][folder]["file"]


def changed(folder, tmp_path, *replacements):
    path = write(tmp_path / example(folder).name, example(folder).read_text())
    for old, new in replacements:
        edit(path, old, new)
    return path


def assert_expected(found, folder):
    tolerance_s = EXPECTED["folders"][folder]["tolerance_s"]
    assert found == [pytest.approx(segment, abs=tolerance_s) for segment in SEGMENTS]


def labelled(root):
    dataset = read_dataset(Study(root))
    assert not dataset.problems
    return {name: plain(r.segments) for name, r in dataset.recordings.items() if r.segments}


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "trial01.avi"
    write_video(path, noise(0, 500, 8), 25)
    return path


@pytest.fixture
def root(video, tmp_path):
    """A study with the examples' video, and no labels yet."""
    shutil.copytree(video.parent, tmp_path / "study/videos")
    (tmp_path / "study/labels").mkdir()
    return tmp_path / "study"


@pytest.mark.parametrize("folder", EXPECTED["folders"])
def test_each_example_in_a_study(folder, root):
    settings = dict(EXPECTED["folders"][folder]["options"])
    unlabelled = dict.fromkeys(settings.pop("background", []), "")
    settings["label_map"] = settings.get("label_map", {}) | unlabelled
    write(root / "study.toml", tomli_w.dumps(settings))
    shutil.copy(example(folder), root / "labels")
    assert_expected(labelled(root)["trial01"], folder)


@pytest.mark.parametrize("folder", EXPECTED["folders"])
def test_each_example_on_the_command_line(folder):
    case = EXPECTED["folders"][folder]
    options = case["options"]
    flags = [f"--{key}={options[key]}" for key in ("tier", "attribute") if key in options]
    arguments = ("featbank", "labels", example(folder), "--fps", 25, *flags)
    rows = run_json(*arguments)
    assert run_json(*arguments, "--format", case["format"]) == rows
    found = [
        (row["start_s"], row["end_s"], options.get("label_map", {}).get(row["label"], row["label"]))
        for row in rows
        if row["label"] not in options.get("background", [])
    ]
    assert_expected(found, folder)


@pytest.mark.parametrize(
    ("folder", "flags", "message"),
    [
        ("elan-two-tiers", [], "'Gesture' with --tier"),
        ("elan", ["--tier", "Phase"], "no tier 'Phase'"),
        ("anvil-two-tracks", [], "'Task.Phase', 'Task.Gesture' with --tier"),
        ("anvil-two-tracks", ["--tier", "gesture"], "'Confidence', 'type' with --attribute"),
        ("elan", ["--format", "anvil"], "not in the format 'anvil'"),
    ],
)
def test_an_open_choice_is_named(folder, flags, message):
    assert message in run("featbank", "labels", example(folder), *flags, fails=True).stderr


def test_anvil_tracks_that_refer_to_another(tmp_path):
    value = '<attribute name="type">x</attribute>'
    tracks = f"""
    <track name="span" type="span" ref="Task.Gesture"><el start="1" end="2">{value}</el></track>
    <track name="one" type="singleton" ref="Task.Gesture"><el ref="3">{value}</el></track>
    <track name="parts" type="subdivision" ref="Task.Gesture">
      <el-group ref="0"><el>{value}</el><el start="1">{value}</el></el-group>
    </track></body>"""
    path = changed("anvil-two-tracks", tmp_path, ("</body>", tracks))
    assert {t: plain(featbank.read_labels(path, tier=t)) for t in ("span", "one", "parts")} == {
        "span": [(3.2, 10.4, "x")],
        "one": [(12, 15.8, "x")],
        "parts": [(0, 1, "x"), (1, 3.2, "x")],
    }


def test_elan_references_and_the_media_offset(tmp_path):
    def tier(name, *parents):
        annotations = "".join(
            f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="{name}{n}" ANNOTATION_REF="{parent}">'
            "<ANNOTATION_VALUE>x</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
            for n, parent in enumerate(parents)
        )
        return f'<TIER TIER_ID="{name}">{annotations}</TIER>'

    tiers = tier("child", "a2") + tier("parts", "a1", "a1") + tier("empty")
    offset = ("MIME_TYPE=", 'TIME_ORIGIN="1000" MIME_TYPE=')
    path = changed("elan", tmp_path, ("</TIER>", f"</TIER>{tiers}"), offset)
    assert plain(featbank.read_labels(path, tier="child")) == [(4.2, 7.8, "x")]
    with pytest.raises(FeatbankError, match="no times of its own"):
        featbank.read_labels(path, tier="parts")


def test_boris_observations_subjects_and_offsets(tmp_path):
    project = json.loads(example("boris-project").read_text())
    events = [[11, "left", "TP", "deep", ""], [12, "right", "TP", "", ""]]
    events += [[13, "left", "TP", "deep", ""]]
    second = {"file": {"1": ["C:\\films\\two.mp4"]}, "time offset": 10, "events": events}
    project["observations"]["second"] = second
    path = write(tmp_path / "all.boris", json.dumps(project))
    found = read_videos(path, tier="left", attribute="modifiers")
    assert plain(found["two"]) == [(1, 3, "TP (deep)")]
    assert plain(found["trial01"]) == SEGMENTS
    with pytest.raises(FeatbankError, match="'left', 'right' with --tier"):
        read_videos(path)
    with pytest.raises(FeatbankError, match="event 2 of 'second': 'TP' starts and never stops"):
        read_videos(path, tier="right")


def test_label_studio_annotators(tmp_path):
    (task,) = json.loads(example("label-studio").read_text())
    (first,) = task["annotations"]
    task["annotations"] += [first | {"completed_by": 2, "was_cancelled": True}]
    path = write(tmp_path / "a.json", json.dumps([task]))
    assert plain(featbank.read_labels(path, 25)) == SEGMENTS
    task["annotations"] += [first | {"completed_by": 3, "result": first["result"][:1]}]
    write(path, json.dumps([task]))
    with pytest.raises(FeatbankError, match="'annotator 1', 'annotator 3' with --tier"):
        featbank.read_labels(path, 25)
    assert plain(featbank.read_labels(path, 25, tier="annotator 3")) == SEGMENTS[:1]


def test_cvat_with_a_frame_step_and_gestures_in_an_attribute(tmp_path):
    boxes = "".join(
        f'<box frame="{frame}" outside="0"><attribute name="doing">{value}</attribute></box>'
        for frame, value in [(0, "a"), (5, "a"), (10, "b")]
    )
    meta = "<meta><job><frame_filter>step=5</frame_filter><stop_frame>12</stop_frame></job></meta>"
    text = f'<annotations>{meta}<track label="tool">{boxes}</track></annotations>'
    path = write(tmp_path / "a.xml", text)
    assert plain(featbank.read_labels(path, 1, attribute="doing")) == [(0, 10, "a"), (10, 13, "b")]
    with pytest.raises(FeatbankError, match="--attribute"):
        featbank.read_labels(path, 1)


FRAME_WRITERS = {
    "jigsaws": lambda spans: "".join(f"{a + 1} {b} {label}\n" for a, b, label in spans),
    "sar-rarp50": lambda spans: "".join(f"{a:05},{b - 1:05},{label}\n" for a, b, label in spans),
    "label-studio": lambda spans: json.dumps(
        [
            {
                "annotation_id": 1,
                "x": [
                    {"ranges": [{"start": a + 1, "end": b}], "timelinelabels": [label]}
                    for a, b, label in spans
                ],
            }
        ]
    ),
    "cvat": lambda spans: "<annotations>{}</annotations>".format(
        "".join(
            f'<track label="{label}"><box frame="{a}"/><box frame="{b}" outside="1"/></track>'
            for a, b, label in spans
        )
    ),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("format", FRAME_WRITERS)
def test_frame_numbers_round_trip(seed, format, tmp_path):
    segments = random_segments(seed, "123")
    spans = [(int(s.start_s * 1000), int(s.end_s * 1000), s.label) for s in segments]
    path = write(tmp_path / "a.txt", FRAME_WRITERS[format](spans))
    assert featbank.read_labels(path, 1000, format=format) == segments


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("cholec80", "trial01-phase.txt"),
        ("sar-rarp50", "trial01/action_continuous.txt"),
        ("csv-seconds", "trial01.avi.csv"),
        ("label-studio", "project-1-at-2024.json"),
        ("boris-tabular-old", "export.csv"),
        ("via-full-csv", "via_export.csv"),
        ("cvat-tags", "annotations.xml"),
        ("elan", "second pass.eaf"),
    ],
)
def test_files_pair_under_the_names_that_tools_give(folder, name, root):
    write(root / "labels" / name, example(folder).read_text())
    assert list(labelled(root)) == ["trial01"]


def test_sar_rarp50_as_distributed(root, video):
    for folder in ("video_01", "video_02"):
        write(root / "videos" / folder / "action_discrete.txt", "0,1\n6,1\n")
        shutil.copy(video, root / "videos" / folder / "video_left.avi")
    shutil.copy(example("sar-rarp50"), root / "videos/video_02/action_continuous.txt")
    write(root / "study.toml", 'labels = "videos"')
    assert list(labelled(root)) == ["video_02/video_left"]


def test_a_zipped_cvat_export(root):
    with zipfile.ZipFile(root / "labels/task_7.zip", "w") as archive:
        archive.write(example("cvat-tracks"), "annotations.xml")
    assert labelled(root) == {"trial01": SEGMENTS}


def test_an_anvil_specification_among_the_labels_is_ignored(root):
    run("featbank", "labels", example("elan"), "--to", "anvil", "--out", root / "labels")
    (root / "labels/trial01.spec.xml").rename(root / "labels/trial01.xml")
    assert labelled(root) == {"trial01": SEGMENTS}


def test_scoring_reads_any_format_and_one_file_for_many_videos(tmp_path):
    for name, folder in [("a.eaf", "elan-two-tiers"), ("b.txt", "ms-tcn")]:
        write(tmp_path / "truth" / name, example(folder).read_text())
    rows = [f"{v},{a},{b},{label}\n" for v in "abc" for a, b, label in SEGMENTS[:-1]]
    write(tmp_path / "pred/all.csv", "video,start,end,label\n" + "".join(rows))
    write(tmp_path / "pred/a.probabilities.csv", "time_s,TP\n0,1\n")
    scores = heads.score(tmp_path / "truth", tmp_path / "pred", fps=25, tier="Gesture")
    assert scores["frame"]["accuracy"] == pytest.approx(100 * (18.4 - 4.2) / 18.4)
