import json
import shutil
import sys

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import featbank
import heads
from featbank import FeatbankError
from featbank.extraction.embedder import Embedder
from featbank.files import sealed
from heads.models import HEADS
from tests import small
from tests.helpers import VIDEOS, add_trial, edit, noise, run, run_json, write, write_video
from tests.trained import (
    FLAT,
    PLAIN,
    assert_close,
    followed,
    forget_rows,
    predicted,
    read_probabilities,
    train,
)


def assert_is_the_evaluated_model(root, found, *, exported=True):
    """From the bank, from the frames, live, and from a model file with the study gone."""
    stored, video = found.predictions("A1").probabilities, root / "videos/A1.mkv"
    assert np.ptp(stored, axis=0).max() > 0.003  # so that a shifted row would show
    assert_close(found.predict("A1").probabilities, stored)
    forget_rows(root)
    assert_close(predicted(root, found.name, video), stored)
    assert_close(followed(root, found.name, video), stored)
    if exported:
        run("heads", "export", found.name, root / "model", "--study", root)
        for folder in ("bank", "runs"):
            shutil.rmtree(root / folder)
        model = heads.load(root / "model", allow=[small.NAME, FLAT])
        assert_close(model.predict(video).probabilities, stored)


@pytest.fixture
def embedded(monkeypatch):
    """How many volumes each call of a backbone takes."""
    counts, call = [], Embedder.__call__

    def counted(self, samples, fingerprint):
        counts.append(len(samples) - self.spec.geometry.history)
        return call(self, samples, fingerprint)

    monkeypatch.setattr(Embedder, "__call__", counted)
    return counts


@pytest.fixture
def new(tmp_path):
    write_video(tmp_path / "new.mkv", noise(1, 20))
    return tmp_path / "new.mkv"


@pytest.mark.parametrize(("features", "lookahead"), [("frame", 0), ("volume", 0.4)])
@pytest.mark.parametrize("head", HEADS)
def test_every_head_is_used_as_it_was_scored(trained, head, features, lookahead):
    steps = 80 if head == "argmax" else 3  # calibration flattens a probe that has learned nothing
    found = train(trained, head, features=features, lookahead=lookahead, steps=steps)
    assert_is_the_evaluated_model(trained, found, exported=features == "volume")


def test_joined_sets_of_two_sizes(trained):
    assert_is_the_evaluated_model(trained, train(trained, features=["frame", "volume"]))


@pytest.mark.parametrize("fps", [2, 12, "native"])
def test_rows_of_another_rate_are_held_on_the_scoring_grid(trained, fps):
    featbank.extract(small.NAME, study=trained, name="other", fps=fps, **PLAIN)
    found = train(trained, features="other", lookahead=0.5)
    assert_is_the_evaluated_model(trained, found, exported=False)


def test_a_tuned_set_has_a_backbone_for_each_fold(trained, new, embedded):
    options = small.SMALL | PLAIN | {"steps": 2}
    featbank.tune(objective="supervised", study=trained, name="t", split="louo", **options)
    found = train(trained, "argmax", features="t", split="louo")
    embedded.clear()
    found.predict(new)
    assert sum(embedded) == 3 * 20
    weights = trained / "bank/t.tuned/fold-1.safetensors"
    whole = weights.read_bytes()
    shutil.copy(weights.with_stem("fold-0"), weights)
    with pytest.raises(FeatbankError, match="backbone that made this set is gone, or has changed"):
        heads.load(found.name, trained).predict(new)
    weights.write_bytes(whole)
    assert_is_the_evaluated_model(trained, found)


def test_an_end_to_end_run(trained):
    options = {"end_to_end": True, "backbone": small.NAME, "seeds": 2}
    assert_is_the_evaluated_model(trained, train(trained, "mha", **options))


def test_a_file_of_weights_is_kept_with_its_set(trained, tmp_path):
    torch.save(small.build().state_dict(), tmp_path / "mine.pt")
    for name in ("mine", "spare"):
        featbank.extract(
            small.NAME, study=trained, name=name, weights=tmp_path / "mine.pt", **PLAIN
        )
    (tmp_path / "mine.pt").unlink()
    heads.remove_set("spare", trained)
    assert not list(trained.glob("bank/spare*"))
    assert_is_the_evaluated_model(trained, train(trained, features="mine"))


def test_a_model_file_needs_no_study_and_names_no_video(banked, tmp_path, monkeypatch):
    write(banked / "study.toml", '[gestures]\nred = "Reach"\n')
    found = train(banked, split="louo")
    stored, score = found.predictions("B2").probabilities, found.scores["frame"]
    found.export(tmp_path / "model")
    (banked / "videos/B2.mkv").rename(tmp_path / "case.mkv")
    shutil.rmtree(banked)
    monkeypatch.chdir(tmp_path)
    model = heads.load("model")
    assert_close(model.predict("case.mkv").probabilities, stored)
    assert (model.context.descriptions, model.context.score.frame) == ({"red": "Reach"}, score)
    with safe_open("model", "numpy") as file:
        assert "B2" not in json.dumps(file.metadata())


def test_a_renamed_copy_gets_its_fold_and_the_banks_rows(trained, tmp_path, embedded):
    shutil.copy(trained / "videos/B1.mkv", tmp_path / "A1.mkv")
    stored = heads.load("run", trained).predictions("B1").probabilities
    assert_close(predicted(trained, "run", tmp_path / "A1.mkv"), stored)
    assert not embedded


def test_a_converted_study_video_keeps_its_fold_but_not_its_rows(trained, new):
    shutil.copy(new, trained / "videos/B1.mkv")
    expected = predicted(trained, "run", new, "--fold", 1)
    assert_close(predicted(trained, "run", "B1"), expected)
    file = heads.load("run", trained).export(trained / "my.model")
    assert_close(predicted(trained, file, "B1", "--allow", small.NAME), expected)


def test_a_damaged_run_stops_no_other_and_a_model_stays_out_of_the_labels(trained):
    found = train(trained, features="frame", split="none")
    write(trained / "runs/run/run.json", "{")
    assert found.export(trained / "my.model").exists()
    with pytest.raises(FeatbankError, match="reads its labels or videos from there"):
        found.export(trained / "labels/my.model")


def test_a_new_video_gets_the_folds_mean_and_is_embedded_once(trained, new, embedded):
    add_trial(trained, "D1", 4)  # labelled since, and in neither the bank nor trials.csv
    mean = predicted(trained, "run", new)
    assert sum(embedded) == 20
    assert_close(followed(trained, "run", new), mean)
    assert sum(embedded) == 40
    each = [predicted(trained, "run", new, "--fold", fold) for fold in range(3)]
    assert_close(np.mean(each, axis=0), mean)
    assert np.abs(each[0] - mean).max() > 0.001


def test_seeds_and_a_model_that_has_seen_the_video(trained):
    found = train(trained, features="frame", seed=3, seeds=2)
    assert_close(predicted(trained, found.name, "A1"), found.predictions("A1", 3).probabilities)
    second = predicted(trained, found.name, "A1", "--seed", 4)
    assert_close(second, found.predictions("A1", 4).probabilities)
    whole = train(trained, features="frame", split="none")
    told = run("heads", "predict", whole.path, trained / "videos/A1.mkv", "--out", trained / "o")
    assert "A1: the model was trained on it" in told.stderr


def test_cutting_a_video_changes_nothing_before_the_lookahead(trained, new, tmp_path):
    write_video(tmp_path / "cut.mkv", noise(1, 20)[:12])
    whole, cut = (predicted(trained, "run", path) for path in (new, tmp_path / "cut.mkv"))
    assert_close(cut[:10], whole[:10])
    assert np.abs(cut[10:] - whole[10:12]).max() > 1e-3


@pytest.mark.parametrize("to", ["csv", "elan", "anvil", "ms-tcn"])
def test_predictions_score_as_the_run_did(trained, to):
    heads.predict("run", ["A1", "B1", "C1"], trained / "out", to=to, study=trained)
    scores = heads.score(trained / "labels", trained / "out", fps=5)
    assert scores["frame"] == pytest.approx(heads.load("run", trained).scores["frame"])


def test_an_overlay_is_as_long_as_its_video(trained, new):
    arguments = ("predict", "run", new, "--study", trained, "--out", trained / "out", "--overlay")
    (told,) = run_json("heads", *arguments)
    assert told["files"][-1] == str(trained / "out/new.overlay.mp4")
    assert len(list(featbank.sample_frames(told["files"][-1], size=16))) == 20


def test_only_our_own_unedited_files_are_replaced(trained):
    def attempt(out):
        arguments = ("predict", "run", "B1", "A1", "--study", trained, "--out", trained / out)
        return run("heads", *arguments, fails=True).stderr

    assert "would take our files for them" in attempt("labels/drafts")
    mine = write(trained / "notes/A1.csv", "mine")
    assert "A1.csv exists, and is not as we left it" in attempt("notes")
    assert (list(mine.parent.iterdir()), mine.read_text()) == ([mine], "mine")
    first = predicted(trained, "run", "A1")
    assert not np.array_equal(predicted(trained, "run", "A1", "--fold", 1), first)
    edit(trained / "out/A1.csv", "0.0,", "0.1,")
    assert "A1.csv exists" in attempt("out")
    assert (
        "is not a model file"
        in run("heads", "export", trained / "runs/run", mine, fails=True).stderr
    )
    assert mine.read_text() == "mine"


def test_bad_videos_are_named_and_the_others_predicted(trained, new, tmp_path):
    out, twin = tmp_path / "out", shutil.copy(new, tmp_path / "NEW.avi")
    with pytest.raises(FeatbankError, match="are both named"):
        heads.predict("run", [new, twin], out, study=trained)
    assert not out.exists()
    with pytest.raises(FeatbankError, match=r"(?s)no video stream.*typo.A1.mkv: no such file"):
        heads.predict("run", [VIDEOS / "audio_only.mp4", "typo/A1.mkv", new], out, study=trained)
    assert len(read_probabilities(out / "new.probabilities.csv")) == 20


def test_runs_that_cannot_read_a_video_are_refused(trained, new):
    featbank.export_features(trained / "rows.h5", "volume", study=trained)
    featbank.import_features(trained / "rows.h5", study=trained, name="theirs")
    with pytest.raises(FeatbankError, match="imported features"):
        train(trained, features="theirs").predict(new)
    with pytest.raises(FeatbankError, match="--protocol window"):
        options = {"backbone": small.NAME, "protocol": "instance", "frames": 4}
        train(trained, "mha", end_to_end=True, **options).predict(new)
    shutil.rmtree(trained / "bank/volume.zarr")
    featbank.extract(small.NAME, study=trained, name="volume", weights="random", stride=2, **PLAIN)
    with pytest.raises(FeatbankError, match="has another backbone now"):
        heads.load("run", trained).predict(new)


def rewrite(path, change):
    """As another version, or someone else, would have written it."""
    with safe_open(path, "numpy") as file:
        ((key, text),) = file.metadata().items()
    arrays = {name: values.copy() for name, values in load_file(path).items()}
    save_file(arrays, path, {key: json.dumps(sealed(json.loads(change(text))))})


def test_a_damaged_or_newer_model_file_is_refused(trained, tmp_path):
    path = heads.load("run", trained).export(tmp_path / "model")
    whole = path.read_bytes()
    flipped = whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]
    torch.save({"a": torch.zeros(1)}, tmp_path / "pickle")
    others = [
        (tmp_path / "pickle").read_bytes(),
        (trained / "runs/run/weights.safetensors").read_bytes(),
    ]
    for data in (b"", whole[:-100], flipped, whole.replace(b"Reach", b"Beach"), *others):
        path.write_bytes(data)
        told = run("heads", "live", path, "x.mp4", "--allow", small.NAME, fails=True).stderr
        assert "damaged, or not a model file" in told
    path.write_bytes(whole)
    rewrite(path, lambda text: text.replace('"format": 1', '"format": 2', 1))
    with pytest.raises(FeatbankError, match="format 2 is newer"):
        heads.load(path)


@pytest.mark.parametrize("name", [small.NAME, "linear"])
def test_a_model_file_imports_only_what_is_allowed(trained, tmp_path, monkeypatch, name):
    source = "from heads.models.linear import LinearHead\nfrom tests.small import build\n"
    write(tmp_path / "theirs.py", source)
    monkeypatch.syspath_prepend(tmp_path)
    path = heads.load("run", trained).export(tmp_path / "model")
    theirs = "theirs:LinearHead" if name == "linear" else "theirs:build"
    rewrite(path, lambda text: text.replace(f'"{name}"', f'"{theirs}"'))
    with pytest.raises(FeatbankError, match=f"code from outside featbank: '{theirs}'"):
        heads.load(path, allow=[small.NAME])
    assert "theirs" not in sys.modules
    heads.load(path, allow=[small.NAME, theirs])
    assert sys.modules.pop("theirs")
