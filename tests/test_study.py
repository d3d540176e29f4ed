import os
import shutil

import pytest

import featbank
from featbank import FeatbankError
from featbank.study.dataset import read_dataset
from featbank.study.folder import Study
from tests.helpers import DATA, VIDEOS, add_trial, edit, noise, run, run_json, write, write_video


def recordings(root):
    dataset = read_dataset(Study(root))
    assert not dataset.problems
    return dataset.recordings


def test_check_gives_the_gesture_table(study):
    write(study / "study.toml", '[gestures]\nRed = "Stop"\n')
    found = run_json("featbank", "check", "--study", study)
    assert (found["videos"], found["labelled"], found["duration_s"]) == (6, 6, 72)
    assert [(g["gesture"], g["instances"], g["mean_s"]) for g in found["gestures"]] == [
        ("Red", 6, 4),
        ("blue", 6, 4),
        ("green", 6, 4),
    ]
    assert "Stop" in run("featbank", "--study", study, "check").stdout


def test_check_lists_every_problem_at_once(study):
    edit(study / "labels/A1.csv", "8,12", "8,13")
    edit(study / "labels/A2.csv", "4,8", "3,8")
    write(study / "labels/Z9.csv", "start,end,label\n0,1,red\n")
    shutil.copy(VIDEOS / "truncated_riff.avi", study / "videos/cut.avi")
    edit(study / "trials.csv", "B1,B", "B1,")
    errors = run("featbank", "check", "--study", study, fails=True).stderr
    for part in (
        "5 problems",
        "A1.csv, line 4",
        "past the end",
        "A2.csv, line 3",
        "Z9.csv: these labels have no video",
        "cut.avi: the video is truncated",
        "'B1' has no subject",
    ):
        assert part in errors


def test_labels_pair_by_path_then_by_unique_stem(tmp_path):
    for seed, name in enumerate(["x/one", "y/one", "y/two.v2"]):
        add_trial(tmp_path, name, seed, seconds=1)
    (tmp_path / "labels/y/two.v2.csv").rename(tmp_path / "labels/two.v2.csv")
    write(tmp_path / "videos/.DS_Store", "stray")
    assert [n for n, r in recordings(tmp_path).items() if r.segments] == [
        "x/one",
        "y/one",
        "y/two.v2",
    ]
    (tmp_path / "labels/x/one.csv").rename(tmp_path / "labels/one.csv")
    assert "could mean the video x/one or y/one" in featbank.check(tmp_path).problems[0]


def test_two_videos_of_one_name_are_refused(study):
    shutil.copy(study / "videos/A1.mkv", study / "videos/A1.mp4")
    with pytest.raises(FeatbankError, match="both named 'A1'"):
        featbank.check(study)


def test_label_map_and_background(study):
    write(study / "labels/A1.csv", "start,end,label\n1,2,G1\n2,3,junk\n5,6,g 1\n")
    write(study / "study.toml", 'background = "idle"\n[label_map]\nG1 = "red"\njunk = ""\n')
    found = [(s.start_s, s.end_s, s.label) for s in recordings(study)["A1"].segments]
    assert found == [(0, 1, "idle"), (1, 2, "red"), (2, 5, "idle"), (5, 6, "red"), (6, 12, "idle")]


def test_frame_numbers_of_a_variable_rate_video_need_a_rate(tmp_path):
    write(tmp_path / "labels/v.txt", "1 50 G1\n")
    (tmp_path / "videos").mkdir()
    shutil.copy(VIDEOS / "vfr_pause.mp4", tmp_path / "videos/v.mp4")
    assert "variable frame rate" in featbank.check(tmp_path).problems[0]
    write(tmp_path / "study.toml", "label_fps = 25")
    assert recordings(tmp_path)["v"].segments[0].end_s == 2


def test_one_subject_in_two_spellings_is_one_subject(study):
    write(study / "trials.csv", "File;Surgeon\nA1.mkv;S 01\na2;s1\n")
    found = recordings(study)
    assert found["A1"].trial.subject == found["A2"].trial.subject == "S 01"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('video = "x"', "Did you mean 'videos'"),
        ("fps = 0", "not a frame rate"),
        ("videos = 3", "expected text"),
        ('videos = "C:\\Users"', "single quotes"),
        ('[gestures]\nexclude = "A1"', "must stand above"),
    ],
)
def test_bad_settings_are_named(study, text, message):
    write(study / "study.toml", text)
    with pytest.raises(FeatbankError, match=f"study.toml.*{message}"):
        featbank.check(study)


def test_init_reads_a_pattern_and_overwrites_nothing(tmp_path):
    add_trial(tmp_path, "knots/van_dam_03", 0, seconds=1)
    arguments = ("init", "--study", tmp_path, "--pattern")
    assert "does not fit" in run("featbank", *arguments, "{subject}-{trial}", fails=True).stderr
    run("featbank", *arguments, "{task}/{subject}_{trial}")
    trial = recordings(tmp_path)["knots/van_dam_03"].trial
    assert (trial.task, trial.subject, trial.trial) == ("knots", "van_dam", "03")
    assert "exists" in run("featbank", *arguments, "{subject}", fails=True).stderr
    assert featbank.init_study(tmp_path) == []


def test_init_reads_jigsaws_with_its_left_camera(tmp_path):
    task = tmp_path / "Knot_Tying"
    for camera in (1, 2):
        write_video(task / f"video/Knot_Tying_B002_capture{camera}.avi", noise(camera, 500, 8), 25)
    labels = (DATA / "annotations/jigsaws/trial01.txt").read_text()
    write(task / "transcriptions/Knot_Tying_B002.txt", labels)
    write(task / "meta_file_Knot_Tying.txt", "Knot_Tying_B002\t\tE\t13\t\t2\t2\t2\t2\t2\t3\n\n")
    run("featbank", "init", "--jigsaws", task, "--study", tmp_path / "study")
    (found,) = recordings(tmp_path / "study").values()
    assert (found.trial.task, found.trial.subject, found.trial.trial) == ("Knot_Tying", "B", "2")
    assert found.trial.extra == {"skill": "expert", "grs": "13"}
    assert found.segments[-1].end_s == 20
    assert Study(tmp_path / "study").videos[found.name].stem.endswith("capture1")


def test_subjects_are_never_guessed_or_left_unread(study):
    write(study / "trials.csv", "video,Surgeon,Trainee\nA1,X,anna\n")
    assert "'surgeon' or 'trainee'" in featbank.check(study, sheet=False).problems[0]
    write(study / "trials.csv", "video,subject\nA1,anna\n")
    write(study / "trials.xlsx", "")
    assert recordings(study)["A1"].trial.subject == "anna"
    os.utime(study / "trials.csv", (0, 0))
    assert "trials.xlsx" in featbank.check(study, sheet=False).problems[0]


def test_a_stem_in_another_folder_takes_no_row_and_its_labels_are_questioned(tmp_path):
    add_trial(tmp_path, "suturing/t2", seed=0, seconds=1)
    (tmp_path / "labels/suturing").rename(tmp_path / "labels/knots")
    write(tmp_path / "trials.csv", "video,subject\nknots/t2,zed\nC:/data/suturing/t2.mkv,anna\n")
    assert recordings(tmp_path)["suturing/t2"].trial.subject == "anna"
    assert "in another folder" in featbank.check(tmp_path, sheet=False).warnings[0]
