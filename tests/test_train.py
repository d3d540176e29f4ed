import shutil

import numpy as np
import pytest
from torch import nn

import featbank
import heads
from featbank import FeatbankError
from featbank.splits import make_split
from featbank.study.dataset import read_dataset
from featbank.study.folder import Study
from heads.models import HEADS
from tests.helpers import TINY, add_trial, edit, noise, run, run_json, write, write_video

BANKED = {"grid": 2, "views": 2, **TINY}


class OwnHead(heads.WindowHead):
    look_back = 0

    def __init__(self, **shape):
        super().__init__(**shape)
        self.embed, self.classify = nn.Linear(self.feature_dim, self.num_gestures), nn.Flatten()


def train(root, head="mha", **options):
    return heads.train(head, study=root, **{"steps": 15, "batch": 2, "device": "cpu"} | options)


def held_out(found, video="A1"):
    return found.predictions(video).probabilities


@pytest.mark.parametrize("head", [*HEADS, f"{__name__}:OwnHead"])
def test_every_head_learns_on_held_out_subjects(banked, head):
    found = run_json(
        "heads",
        "train",
        "--study",
        banked,
        "--head",
        head,
        "--annot",
        0.6,
        "--steps",
        60,
        "--batch",
        2,
    )
    assert found["frame"]["accuracy"] > 80
    assert found["clip"]["accuracy"] == found["gesture"]["macro_f1"] == 100
    assert found["frame"].keys() == {"accuracy", "macro_f1", "edit", "f1@10", "f1@25", "f1@50"}
    assert (found["split"], found["lookahead_s"]) == ("louo", 0)
    assert heads.load(found["run"], banked).scores["frame_pooled"] == found["frame_pooled"]


@pytest.mark.parametrize(
    ("head", "parameters", "steps"),
    [
        # 4 training videos of 3 gestures, each with 2 clips: 24 clips.
        ("transformer", 3 * (5 * 512 * 513 + 4 * 512) + 15 * 512 * 129 + 128 + 387, 30 * 3),
        ("lstm", 4 * 64 * (512 + 64 + 2) + 195, 30 * 3),
        ("mha", 4 * 512 * 513 + 15 * 512 + 1539, 70 * 2),
    ],
)
def test_the_papers_heads_have_their_width_and_schedule(banked, head, parameters, steps):
    write(
        banked / "mine.csv", "video,fold\nA1,test\nA2,test\nB1,train\nB2,train\nC1,train\nC2,train"
    )
    found = train(banked, head, recipe="paper", split="mine.csv", steps=None, batch=None)
    curve = found.record["folds"][0]["curve"]
    assert (found.record["parameters"], curve[-1]["step"]) == (parameters, steps)
    assert curve[-1]["loss"] < curve[0]["loss"]
    assert found.summary()["lookback_s"] == 2.8


def test_a_seed_reproduces_a_run_and_changes_only_training(banked):
    options = {"split": "3fold", "annot": 0.5}
    first, both = train(banked, **options), train(banked, seeds=2, **options)
    assert np.array_equal(held_out(first), held_out(both))
    assert not np.array_equal(held_out(first), both.predictions("A1", seed=1).probabilities)
    assert first.record["folds"] == both.record["folds"]
    by_seed = [scores["frame"]["edit"] for scores in both.record["scores_by_seed"]]
    assert both.scores["frame"]["edit"] == pytest.approx(np.mean(by_seed))


@pytest.mark.parametrize("lookahead", [0, 1])
def test_later_frames_change_no_earlier_prediction(tmp_path, lookahead):
    def predict(frames):
        write_video(tmp_path / "videos/a.mkv", frames)
        featbank.extract("i3d", study=tmp_path, views=1, **TINY)
        found = train(tmp_path, split="mine.csv", lookahead=lookahead)
        assert found.summary()["lookahead_s"] == lookahead
        return held_out(found, "a")

    add_trial(tmp_path, "a", seed=0)
    add_trial(tmp_path, "b", seed=1)
    write(tmp_path / "mine.csv", "video,fold\na,test\nb,train")
    frames = noise(0, 60)
    differs = (predict(frames) != predict(np.concatenate([frames[:37], noise(1, 23)]))).any(1)
    assert differs.argmax() == 37 - 5 * lookahead


def test_test_labels_and_other_test_videos_change_no_prediction(banked):
    before = held_out(train(banked, annot=0.6))
    write(banked / "labels/A1.csv", "start,end,label\n0,5,zebra\n")
    add_trial(banked, "A2", seed=9)
    featbank.extract("resnet18", study=banked, **BANKED)
    after = held_out(train(banked, annot=0.6))
    assert np.array_equal(after[:, :3], before)
    assert not after[:, 3].any()


def test_labels_outside_the_budget_are_as_good_as_absent(banked):
    write(
        banked / "mine.csv", "video,fold\nA1,test\nA2,train\nB1,train\nB2,train\nC1,train\nC2,train"
    )
    budgeted = held_out(train(banked, split="mine.csv", annot=0.8))
    dataset = read_dataset(Study(banked))
    (fold,) = make_split(Study(banked), dataset, dataset.tasks[""], "mine.csv", annot=0.8).folds
    assert sum(map(len, fold.train.values())) == 12
    for video, segments in fold.train.items():
        write(banked / f"labels/{video}.csv", featbank.labels.format_labels(segments))
    assert np.array_equal(held_out(train(banked, split="mine.csv")), budgeted)


def test_missing_and_stale_videos_are_refused_unless_excluded(banked):
    add_trial(banked, "A1", seed=1)
    with pytest.raises(FeatbankError, match="'A1' is stale in the set 'resnet18'"):
        train(banked)
    add_trial(banked, "A3", seed=2)
    edit(banked / "trials.csv", "A1,A", "A3,A,3\nA1,A")
    with pytest.raises(FeatbankError, match="'A3' is missing"):
        train(banked, exclude=["A1"])
    assert train(banked, exclude=["A1", "A3"]).held_out == ["A2", "B1", "B2", "C1", "C2"]


def test_a_bank_trains_without_its_videos(banked):
    before = held_out(train(banked))
    shutil.rmtree(banked / "videos")
    shutil.rmtree(banked / "cache")
    assert np.array_equal(held_out(train(banked, name="again")), before)


def test_runs_of_any_rate_are_scored_on_the_studys_grid(study):
    featbank.extract("resnet18", study=study, fps=2, **TINY)
    found = held_out(train(study))
    changes = np.flatnonzero((found[1:] != found[:-1]).any(1)) + 1
    assert len(found) == 60
    assert changes[:4].tolist() == [3, 5, 8, 10]


def test_tasks_are_separate_problems(banked, undrawn):
    rows = [f"{s}{t},{s},{task}" for s in "ABC" for t, task in ((1, "knots"), (2, "pegs"))]
    write(banked / "trials.csv", "\n".join(["video,subject,task", *rows]))
    edit(banked / "labels/A1.csv", "red", "loop")
    knots, pegs = train(banked)
    assert (knots.held_out, pegs.held_out) == (["A1", "B1", "C1"], ["A2", "B2", "C2"])
    assert "loop" in knots.predictions("A1").gestures
    assert "loop" not in pegs.predictions("A2").gestures
    assert train(banked, task="pegs").name == pegs.name
    assert len(heads.report(study=banked).tables) == 2


def test_a_name_keeps_its_settings_and_a_current_run_is_reused(banked):
    first = train(banked, name="mine")
    assert train(banked, name="mine").record == first.record
    with pytest.raises(FeatbankError, match="head is mha, not lstm"):
        train(banked, "lstm", name="mine")


def test_a_run_on_all_videos_has_no_scores(banked):
    assert train(banked, split="none").scores["frame"] == {}
    assert "not scored" in run("heads", "report", "--study", banked).stdout


def test_a_run_goes_stale_with_its_subjects_and_its_own_head(banked, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    module = write(tmp_path / "my_head.py", f"from {__name__} import OwnHead\n")
    write(banked / "mine.csv", "video,fold\nA1,1\nA2,1\nB1,2\nB2,2\nC1,2\nC2,2")
    first = train(banked, "my_head:OwnHead", split="mine.csv")
    edit(banked / "trials.csv", "B1,B", "B1,A")
    second = train(banked, "my_head:OwnHead", split="mine.csv")
    assert (first.record["by_subject"], second.record["by_subject"]) == (True, False)
    edit(module, "\n", "  # edited\n")
    assert "Its training changed" in run("heads", "list", "--study", banked).stdout
    with pytest.raises(FeatbankError, match="must be a subclass"):
        train(banked, "torch.nn:Linear")


def test_old_rows_do_not_stand_in_for_a_renamed_or_replaced_video(banked):
    for folder, suffix in (("videos", "mkv"), ("labels", "csv")):
        (banked / folder / f"A1.{suffix}").rename(banked / folder / f"A01.{suffix}")
    edit(banked / "trials.csv", "A1,", "A01,")
    featbank.extract("resnet18", study=banked, **BANKED)
    assert train(banked).held_out[:2] == ["A01", "A2"]
    (banked / "videos/B1.mkv").unlink()
    write_video(banked / "videos/new/B1.mkv", noise(0, 60))
    with pytest.raises(FeatbankError, match="only in the bank, could mean 'new/B1'"):
        train(banked)


def test_validation_videos_draw_a_curve(banked):
    curve = train(banked, split="holdout", steps=60).record["folds"][0]["curve"]
    assert len(curve) == 20
    assert curve[-1]["validation_accuracy"] > 80
