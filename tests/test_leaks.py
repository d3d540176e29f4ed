import shutil

import pytest

import featbank
import heads
from featbank import FeatbankError
from tests.helpers import add_trial, edit, run, write_video
from tests.small import SMALL


def tune(root, objective="supervised", **options):
    return featbank.tune(
        objective=objective, study=root, **SMALL | {"name": "t", "steps": 1} | options
    )


def train(root, **options):
    return heads.train("linear", study=root, **{"features": "t", "steps": 1} | options)


def test_the_folds_of_another_split_are_refused(study):
    tune(study, split="loso")
    with pytest.raises(
        FeatbankError, match=r"seen the test video 'A.'. Tune again with --split louo"
    ):
        train(study, split="louo")
    assert train(study).settings.split == "loso"


def test_one_folds_weights_do_not_serve_the_others(study):
    tune(study)
    featbank.extract(study=study, weights=study / "bank/t.tuned/fold-0.safetensors", name="one")
    with pytest.raises(FeatbankError, match="for the fold 'subject B', the backbone has seen"):
        train(study, features="one")


def test_a_backbone_tuned_on_all_videos_is_refused_even_as_transductive(study):
    tune(study, split="none")
    for transductive in (False, True):
        with pytest.raises(
            FeatbankError, match=r"would leak.*Tune again with --split louo"
        ) as error:
            train(study, split="louo", transductive=transductive)
        assert "--transductive" not in str(error.value)
    assert train(study).held_out == []


def test_labels_beyond_the_budget_are_refused(study):
    tune(study)
    with pytest.raises(FeatbankError, match=r"6 labels that are not among.*--annot 0.6"):
        train(study, annot=0.6)
    tune(study, name="less", annot=0.3)
    with pytest.raises(FeatbankError, match="same labels must bind backbone and head"):
        train(study, features="less", annot=0.6)


def test_saving_the_videos_anew_does_not_hide_them(study):
    (study / "trials.csv").unlink()
    tune(study, split="none")
    for path in list(study.glob("videos/*")):
        write_video(path.with_suffix(".avi"), list(featbank.sample_frames(path, size=32)))
        path.unlink()
    featbank.extract(study=study, weights="t")
    with pytest.raises(FeatbankError, match="seen the test video"):
        train(study, split="2fold")
    assert train(study).held_out == []


def test_a_backbone_must_not_have_seen_the_validation_videos(study):
    tune(study, "next-frame")
    with pytest.raises(FeatbankError, match=r"seen the validation video.*--validate"):
        train(study, validate=True)


def test_a_renamed_copy_of_a_test_video_is_caught_before_training(study, tmp_path):
    (archive := tmp_path / "archive").mkdir()
    shutil.copy(study / "videos/B2.mkv", archive / "unrelated.mkv")
    with pytest.raises(FeatbankError, match=r"unrelated.mkv would leak.*'B2'.*--transductive"):
        tune(study, "next-frame", videos=archive)
    assert not (study / "bank").exists()
    tune(study, "next-frame", videos=archive, split="none")
    message = r"seen the test video 'B2'.*--transductive"
    with pytest.raises(FeatbankError, match=message):
        train(study)
    with pytest.raises(FeatbankError, match=message):
        tune(study, weights="t", name="next")
    with pytest.raises(FeatbankError, match=message):
        heads.train("linear", study=study, end_to_end=True, weights="t")
    assert [path.name for path in study.glob("bank/*.tuned")] == ["t.tuned"]


def test_an_unlabelled_copy_of_a_test_video_is_kept_from_its_fold(study):
    shutil.copy(study / "videos/A1.mkv", study / "videos/copy.mkv")
    edit(study / "trials.csv", "trial\n", "trial\ncopy,Z,1\n")
    assert "'A1' and 'copy' are the same video" in run("featbank", "check", "--study", study).stdout
    assert len(tune(study, "next-frame").fold(0).exposure.videos) == 4


def test_a_test_subjects_video_of_another_task_is_a_leak(study):
    add_trial(study, "other", seed=1)
    lines = (study / "trials.csv").read_text().splitlines()
    rows = [f"{lines[0]},task", *(f"{line},pegs" for line in lines[1:]), "other,A,1,knots"]
    (study / "trials.csv").write_text("\n".join(rows))
    tune(study, task="knots", split="none")
    with pytest.raises(FeatbankError, match="seen 'other', a video of the test subject A"):
        tune(study, task="pegs", split="louo", weights="t", name="next")
    tune(study, task="pegs", split="loso", weights="t", name="next")


def test_transductive_runs_are_marked_in_every_table(study, undrawn):
    tune(study, "next-frame", transductive=True)
    assert train(study).summary()["marks"] == ["transductive"]
    for command in ("report", "list"):
        assert "(transductive)" in run("heads", command, "--study", study).stdout
    assert "(transductive)" in heads.report(study=study).path.read_text(encoding="utf-8")
