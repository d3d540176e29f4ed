import csv
import shutil

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

import featbank
import heads
from featbank import FeatbankError
from featbank.tuning import loop
from featbank.tuning.learner import Learner
from featbank.video import sampling
from tests.helpers import add_trial, edit, run, run_json, write
from tests.small import NAME, SMALL


def tune(root, objective="supervised", **options):
    return featbank.tune(objective=objective, study=root, **SMALL | {"name": "t"} | options)


def weights(root, name="t", fold=0):
    return load_file(root / f"bank/{name}.tuned/fold-{fold}.safetensors")


def same(a, b):
    return a.keys() == b.keys() and all(np.array_equal(a[key], b[key]) for key in a)


def curve(root):
    with (root / "bank/t.tuned/fold-0.csv").open() as file:
        return [{k: float(v) for k, v in row.items()} for row in csv.DictReader(file)]


def test_supervised_tuning_learns_and_argmax_reads_its_logits(study):
    flags = ("--backbone", NAME, "--steps", 120, "--batch", 16, "--annot", 0.6, "--validate")
    made = run_json("featbank", "tune", "--study", study, *flags)
    tuned = featbank.open_bank(study)[made["set"]]
    assert (made["folds"], tuned.fold(2)["A1"].shape) == (3, (60, 16))
    assert not np.allclose(tuned.fold(0)["A1"], tuned.fold(1)["A1"])
    with pytest.raises(FeatbankError, match=r"\.fold\(k\)"):
        tuned["A1"]

    found = heads.train("argmax", study=study)
    assert (found.settings.annot, found.record["parameters"]) == (0.6, 0)
    assert found.scores["clip"]["accuracy"] > 90
    assert [len(found.record["folds"][0][role]) for role in ("train", "validation")] == [2, 2]
    odds = np.exp(tuned.fold(0).logits("A1")[22:30])
    expected = (odds / odds.sum(1, keepdims=True)).mean(0)
    np.testing.assert_allclose(found.predictions("A1").probabilities[29], expected, atol=1e-5)
    assert heads.train("transformer", study=study, steps=40).scores["clip"]["accuracy"] > 75


def test_next_frame_tuning_beats_the_mean_frame_on_held_out_video(study):
    write(study / "mine.csv", "video,fold\nA1,test\nA2,val\nB1,train\nB2,train\nC1,train\nC2,train")
    tune(study, "next-frame", split="mine.csv", steps=150, batch=16)
    frames = np.array(list(featbank.sample_frames(study / "videos/A2.mkv", size=16)))[1:] / 255
    assert curve(study)[-1]["validation_loss"] < frames.var(0).mean() / 3
    assert Image.open(study / "bank/t.tuned/fold-0.png").size == (32, 96)


def test_self_supervision_uses_unlabelled_videos_but_none_of_a_test_subject(study):
    for seed, name in enumerate(["A9", "Z1"]):
        add_trial(study, name, seed)
        (study / f"labels/{name}.csv").unlink()
        edit(study / "trials.csv", "trial\n", f"trial\n{name},{name[0]},9\n")
    tuned = tune(study, "next-frame")
    assert tuned.fold(0).exposure.subjects == {"B", "C", "Z"}
    assert [len(fold.exposure.videos) for fold in tuned.folds] == [5, 6, 6]
    assert not tuned.fold(0).exposure.labels
    assert heads.train("mha", study=study, annot=0.6, steps=2).record["marks"] == []


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_resumed_run_ends_with_the_same_weights(study, monkeypatch, recipe):
    options = {"split": "holdout", "steps": 9, "recipe": recipe}
    tune(study, name="unbroken", **options)
    step, calls = Learner.step, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 6:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(Learner, "step", interrupted)
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        tune(study, **options)
    with pytest.raises(FeatbankError, match="not tuned yet"):
        featbank.extract(study=study, weights="t")
    tune(study, **options)
    assert len(calls) == 6 + 4
    assert same(weights(study), weights(study, "unbroken"))
    assert len(curve(study)) == 9


def test_the_papers_warm_up_leaves_the_backbone_as_it_was(study, monkeypatch):
    step, seen = Learner.step, []

    def watched(self, batch, rates, seed):
        state = self.network.backbone.state_dict()
        seen.append((rates, len(batch[0]), sum(float(values.sum()) for values in state.values())))
        return step(self, batch, rates, seed)

    monkeypatch.setattr(Learner, "step", watched)
    write(study / "study.toml", 'exclude = ["A2", "B1", "B2", "C1", "C2"]')
    tune(study, recipe="paper", split="none", steps=None, batch=None)
    epoch = 5  # 3 gestures, of 2 clips, of 8 volumes, in batches of 10
    assert [found[:2] for found in seen] == [((0, 1e-4), 10)] * 15 * epoch + [
        ((1e-5, 1e-5), 10)
    ] * 30 * epoch
    assert len({found[2] for found in seen[: 15 * epoch + 1]}) == 1
    assert seen[-1][2] != seen[0][2]


def test_each_video_is_decoded_once_and_the_cache_changes_nothing(study, monkeypatch):
    decoded, sample = [], sampling.shown_frames
    monkeypatch.setattr(
        sampling, "shown_frames", lambda *a, **k: decoded.append(a[0]) or sample(*a, **k)
    )
    cached = tune(study)
    assert len(decoded) == 6
    damaged = next(study.glob("cache/frames/*.rgb"))
    damaged.write_bytes(bytes(damaged.stat().st_size))
    tune(study, name="repaired")
    assert len(decoded) == 7
    shutil.rmtree(study / "cache")
    write(study / "study.toml", "cache_gb = 0.0001")
    capped = tune(study, name="capped")
    assert 0 < sum(path.stat().st_size for path in study.glob("cache/frames/*.rgb")) <= 100_000
    for name, fold in (("repaired", 0), ("repaired", 1), ("capped", 0)):
        assert same(weights(study, name, fold), weights(study, fold=fold))
    assert np.array_equal(capped.fold(0)["C1"], cached.fold(0)["C1"])


def test_a_folds_test_labels_change_none_of_its_weights_or_predictions(study):
    def predict(name):
        tune(study, name=name, annot=0.6)
        return (
            heads.train("lstm", study=study, features=name, steps=5).predictions("A1").probabilities
        )

    before = predict("before")
    write(study / "labels/A1.csv", "start,end,label\n0,12,zebra\n")
    assert np.array_equal(predict("after")[:, :3], before)
    assert same(weights(study, "before"), weights(study, "after"))
    assert not same(weights(study, "before", 1), weights(study, "after", 1))


def test_only_stale_folds_are_tuned_again(study):
    def command():
        flags = ("--backbone", NAME, "--steps", 2, "--batch", 2, "--name", "t")
        return run("featbank", "tune", "--study", study, *flags).stderr

    command()
    trained = heads.train("argmax", study=study)
    assert "0 of 3 folds to tune" in command()
    edit(study / "labels/A1.csv", "0,4", "0,3")
    with pytest.raises(FeatbankError, match="not among this fold's training labels"):
        heads.train("argmax", study=study)
    assert "2 of 3 folds to tune" in command()
    assert heads.train("argmax", study=study).record["inputs"] != trained.record["inputs"]
    assert featbank.verify(study) == {"t": []}
    with pytest.raises(FeatbankError, match="steps is 2, not 8"):
        tune(study)
    shutil.rmtree(trained.path)
    heads.remove_set("t", study)
    assert not list(study.glob("bank/t.*"))


def test_tuned_weights_carry_their_history(study, tmp_path):
    add_trial(tmp_path / "archive", "old", seed=5)
    first = tune(study, "next-frame", name="ssl", videos=tmp_path / "archive/videos", size=20)
    file = shutil.copy(study / "bank/ssl.tuned/fold-0.safetensors", tmp_path / "w.safetensors")
    plain = featbank.extract(study=study, weights=file, device="cpu")
    assert np.array_equal(plain["A1"], first["A1"])
    assert plain.exposure == first.fold(0).exposure
    tune(study, "next-frame", name="more", weights=file)
    last = tune(study, weights="more")
    assert last.spec.geometry.height == 20
    assert plain.exposure.videos < last.fold(0).exposure.videos
    assert (len(last.fold(0).exposure.videos), len(last.fold(0).exposure.labels)) == (5, 12)
    with pytest.raises(FeatbankError, match="not i3d"):
        featbank.extract("i3d", study=study, weights=file)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objective": "next"}, "no objective 'next'"),
        ({"recipe": "papers"}, "Did you mean 'paper'"),
        ({"videos": "x"}, "has no labels"),
        ({"backbone": "vjepa2"}, "cannot be tuned"),
        ({"steps": 0}, "at least 1"),
    ],
)
def test_bad_requests_are_refused_before_training(study, options, message):
    with pytest.raises(FeatbankError, match=message):
        tune(study, **options)
    assert not (study / "bank").exists()


def test_sets_go_stale_with_their_labels_and_their_backbones(study):
    whole = (study / "labels/A1.csv").read_text()
    write(study / "labels/A1.csv", "\n".join(whole.splitlines()[:-1]))
    tune(study)
    featbank.extract(study=study, weights="t", name="derived", grid=2)
    write(study / "labels/A1.csv", whole)
    with pytest.raises(FeatbankError, match="tuned without 1 of the training labels"):
        heads.train("argmax", study=study, features="t")
    tune(study)
    assert "older than its backbones" in featbank.verify(study)["derived"][0]
    featbank.extract(study=study, weights="t", name="derived", grid=2)
    heads.train("argmax", study=study, features="derived")
    with pytest.raises(FeatbankError, match="used by these runs"):
        heads.remove_set("t", study)
    shutil.rmtree(study / "bank/t.zarr/fold-2")
    assert "unfinished" in featbank.verify(study)["t"][0]


def test_names_are_not_taken_by_accident(study, tmp_path):
    with pytest.raises(FeatbankError, match="already names weights"):
        tune(study, name="random")
    with pytest.raises(FeatbankError, match="failed on volumes"):
        tune(study, frames=1)
    tune(study, "next-frame", split="2fold", split_seed=3)
    assert tune(study, weights="t", name="next").tuning["split_seed"] == 3
    for seed, site in enumerate("ab"):
        add_trial(tmp_path / site, "old", seed)
    first, second = (
        tune(study, "next-frame", name=None, videos=tmp_path / s / "videos") for s in "ab"
    )
    assert first.name != second.name
