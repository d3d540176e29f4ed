import numpy as np
import pytest

import featbank
import heads
from featbank import FeatbankError
from featbank.backbones import BACKBONES
from heads.end_to_end.objective import spread
from heads.models import HEADS, find_head
from tests.helpers import SIZES, make_study, run, run_json, write
from tests.small import NAME, SMALL

ONE_FOLD = "video,fold\nA1,test\nA2,test\nB1,train\nB2,train\nC1,train\nC2,train"


def train(root, head="mha", **options):
    write(root / "one.csv", ONE_FOLD)
    return heads.train(head, study=root, end_to_end=True, **SMALL | {"split": "one.csv"} | options)


@pytest.mark.parametrize("backbone", [name for name in BACKBONES if BACKBONES[name].trainable])
def test_every_backbone_learns_on_a_held_out_subject(study, backbone):
    geometry = {"frames": min(BACKBONES[backbone].frames, 4), "size": SIZES.get(backbone, 16)}
    found = train(study, "linear", backbone=backbone, weights="random", steps=25, **geometry)
    assert found.scores["frame"]["accuracy"] > 70  # chance: 33


@pytest.mark.parametrize("head", [h for h in HEADS if issubclass(find_head(h), heads.WindowHead)])
def test_every_head_learns_end_to_end(study, head):
    assert train(study, head, steps=80).scores["frame"]["accuracy"] > 80


def test_the_window_protocol_reports_mens_accuracy_and_can_fill_a_bank(study):
    found = train(study, steps=40)
    assert (found.summary()["lookback_s"], found.summary()["lookahead_s"]) == (0.6, 0)
    right = []
    for video in found.held_out:
        predictions = found.predictions(video)
        truth = predictions.timeline.labels(featbank.read_labels(study / f"labels/{video}.csv"))
        right.append(np.equal(truth, predictions.labels)[4:].mean())
    assert found.scores["men"]["accuracy"] == pytest.approx(100 * np.mean(right))
    assert "up to date" in run("heads", "list", "--study", study).stdout
    featbank.extract(study=study, weights=found.name, name="filled", device="cpu")
    assert heads.train("lstm", study=study, steps=40).scores["clip"]["accuracy"] > 90
    with pytest.raises(FeatbankError, match="used by these runs"):
        heads.remove_set(found.name, study)


def test_the_instance_protocol_is_marked_and_scores_only_gestures(tmp_path, undrawn):
    make_study(tmp_path, trials=4, seconds=2)
    flags = ("--end-to-end", "--backbone", NAME, "--protocol", "instance", "--split", "instances")
    found = run_json("heads", "train", "--study", tmp_path, *flags, "--steps", 60, "--batch", 8)
    assert found["gesture"]["accuracy"] == 100
    assert (found["frame"], found["lookahead_s"]) == ({}, None)
    assert (
        "(test videos in training) (true boundaries)"
        in run("heads", "report", "--study", tmp_path).stdout
    )
    assert (
        "validation_accuracy" in heads.load(found["run"], tmp_path).record["folds"][0]["curve"][0]
    )


def test_mens_recipe_has_his_geometry_and_validation_curves(study):
    found = train(study, recipe="paper", steps=2, batch=2)
    spec = found.record["sets"][0]
    assert [spec[k] for k in ("fps", "frames", "size", "weights")] == [
        "native",
        16,
        [128, 171],
        "random",
    ]
    assert len(found.record["folds"][0]["validation"]) == 2


def test_frames_are_spread_over_a_gesture_and_short_ones_repeat_the_last():
    assert spread(range(10, 20), 4) == [10, 13, 16, 19]
    assert spread(range(10, 12), 4) == [10, 11, 11, 11]


def test_backbone_options_need_end_to_end(banked):
    assert (
        "--end-to-end" in run("heads", "train", "--study", banked, "--size", 64, fails=True).stderr
    )
