import shutil

import numpy as np
import pytest
from PIL import Image

import featbank
from featbank import FeatbankError
from tests.helpers import COLOURS, add_trial, colour_frames, edit, run, write, write_video


def check(study, **options):
    return featbank.check(study, sheet=False, **options)


def label(study, video, labels):
    step_s = 12 / len(labels)
    rows = [f"{n * step_s},{(n + 1) * step_s},{label}\n" for n, label in enumerate(labels)]
    write(study / f"labels/{video}.csv", "start,end,label\n" + "".join(rows))


def test_a_sound_study_has_no_findings_and_no_folds_are_fixed(study):
    found = check(study, split="3fold")
    assert found.problems + found.warnings + found.notes == []
    assert not (study / "splits").exists()


def test_one_fault_hides_no_other(study):
    write(study / "labels/A1.csv", "start,end,label\n0,x,red\n1,3,red\n2,4,red\n5,5,red\n6,20,red")
    write(study / "labels/A2.txt", "1 60 red\n")
    write(study / "trials.csv", "video,subject\nB1,B\nB1,C\n")
    write(study / "study.toml", 'exclude = ["C3"]')
    parts = ["'C3' to exclude", "also on line 2", "both label 'A2'", "line 2: the end 'x'"]
    parts += ["overlaps", "must end after", "past the end"]
    problems = check(study).problems
    assert len(problems) == len(parts)
    assert all(part in problem for part, problem in zip(parts, problems, strict=True))


@pytest.mark.parametrize(("end_s", "count"), [(12.2, 0), (12.21, 1)])
def test_labels_may_end_within_one_sample_of_the_video(study, end_s, count):
    edit(study / "labels/A1.csv", "8,12", f"8,{end_s}")
    assert len(check(study).problems) == count


def test_a_wrong_frame_rate_is_found(study):
    (study / "labels/A1.csv").unlink()
    write(study / "labels/A1.txt", "1 25 red\n26 50 blue\n")
    (warning,) = check(study).warnings
    assert "only the first 83%" in warning
    assert "would fill the video at 4.17" in warning
    write(study / "labels/A1.txt", "red\n" * 10 + "background\n" * 2)
    assert "'label_fps'" in check(study).problems[0]
    write(study / "study.toml", "label_fps = 1")
    assert check(study).problems + check(study).warnings == []


@pytest.mark.parametrize(
    ("common", "rare", "is_typo"),
    [
        ("Suturing", "Suturng", True),
        ("Push needle", "push nedle", True),
        ("RP(L)", "RP(L", True),
        ("RP(L)", "PR(L)", True),
        ("G1", "G01", True),
        ("RP(L)", "RP(R)", False),
        ("RP(L)", "PP(L)", False),
        ("G1", "G11", False),
        ("ReachL", "ReachR", False),
        ("Push needle", "Pull needle", False),
        ("clamping", "unclamping", False),
    ],
)
def test_typos(common, rare, is_typo, tmp_path):
    add_trial(tmp_path, "v", 0)
    label(tmp_path, "v", [common] * 5 + [rare])
    assert [f"'{rare}' (1×" in text for text in check(tmp_path).warnings] == [True] * is_typo
    write(tmp_path / "study.toml", f'[gestures]\n"{rare}" = ""\n"{common}" = ""')
    assert check(tmp_path).warnings == []


def test_a_gesture_that_a_fold_cannot_learn(study):
    for video in ("B1", "B2"):
        label(study, video, ["red", "knot"])
    output = run("featbank", "check", "--no-sheet", "--study", study).stdout
    assert "'knot' is missing from the training set of fold 'subject B'" in output
    assert check(study, split="loso").warnings == []


def test_one_file_for_many_videos_and_its_strays(study):
    shutil.rmtree(study / "labels")
    rows = "".join(f"{video},0,12,red\n" for video in ("A1.mkv", "D:\\films\\b1.mp4", "Z9"))
    write(study / "labels/all.csv", f"video,start,end,label\n{rows}")
    found = check(study)
    assert found.labelled == 2
    assert "no video named 'Z9'" in found.problems[0]
    assert "No labels were read for A2, B2, C1, C2." in found.notes[0]
    write(study / "study.toml", 'exclude = ["Z9"]')
    assert check(study).problems == []


def test_a_file_that_names_another_video_inside(study):
    write(study / "labels/A1.csv", "video,start,end,label\nB1,0,12,red\n")
    assert "inside it names the video 'B1'" in check(study).problems[0]


@pytest.mark.parametrize("name", ["trials.xlsx", "trials.csv.txt", "study.toml.txt"])
def test_a_misnamed_table_or_settings_file_is_not_passed_over(study, name):
    (study / "trials.csv").rename(study / name)
    assert (
        f"{name}: only a text"
        in run("featbank", "check", "--no-sheet", "--study", study, fails=True).stderr
    )


def test_trials_whose_rows_miss_their_videos(study):
    edit(study / "trials.csv", "A1,", "A 1,")
    assert "no row names 'A1'" in check(study).warnings[0]
    write(study / "trials.csv", "video,subject\nfirst,A\n")
    assert "no row names a video" in check(study).problems[0]
    write(study / "trials.csv", "video,subject\n")
    assert check(study).problems == []


def colours_on(sheet):
    """In each row, the colours of the first strip's pictures: '-' where there is none."""
    palette = {name[0]: colour for name, colour in COLOURS.items()} | {"-": (255, 255, 255)}
    pixels = np.asarray(Image.open(sheet), int)[130::184, 100:920:182]
    return [
        "".join(min(palette, key=lambda name: abs(pixel - palette[name]).sum()) for pixel in row)
        for row in pixels
    ]


def test_the_contact_sheet_shows_a_shifted_label(tmp_path):
    write_video(tmp_path / "videos/v.mkv", colour_frames(0, ["blue", "green", "red"]))
    label(tmp_path, "v", ["blue", "green", "red"])
    (sheet,) = featbank.check(tmp_path).sheets
    assert colours_on(sheet) == ["-bbbg", "bgggr", "grrr-"]
    edit(tmp_path / "labels/v.csv", "4.0", "4.2")
    featbank.check(tmp_path, show=["v"])
    assert colours_on(sheet)[0] == "-bbgg"
    with pytest.raises(FeatbankError, match="no labelled video 'w'"):
        featbank.check(tmp_path, show=["w"])


def test_the_contact_sheet_overwrites_no_other_picture(study):
    path = write(study / "reports/contact-sheet.png", "mine")
    assert "not one that we wrote" in featbank.check(study).warnings[0]
    assert path.read_text() == "mine"


def test_a_study_with_features_and_no_videos(banked):
    shutil.rmtree(banked / "videos")
    found = featbank.check(banked)
    assert (found.labelled, found.problems, found.sheets) == (6, [], [])
