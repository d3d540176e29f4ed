import shutil
from collections import Counter

import numpy as np
import pytest

from featbank import FeatbankError
from featbank.splits import make_split
from featbank.study.dataset import read_dataset
from featbank.study.folder import Study
from tests.helpers import add_trial, edit, make_study, write


@pytest.fixture
def large(tmp_path):
    return make_study(tmp_path, subjects="ABCDE", trials=5, seconds=1)


def split(root, name=None, **options):
    dataset = read_dataset(Study(root))
    return make_split(Study(root), dataset, *dataset.select(None), name, **options)


def fold_of(found):
    return {video: fold.name for fold in found.folds for video in fold.test}


@pytest.mark.parametrize(
    ("name", "count", "key"),
    [("louo", 5, 0), ("loso", 5, 1), ("3fold-subject", 3, 0), ("4fold", 4, slice(None))],
)
def test_each_video_is_tested_once_and_groups_stay_apart(large, name, count, key):
    found = split(large, name)
    assert len(found.folds) == count
    assert len(fold_of(found)) == sum(len(fold.test) for fold in found.folds) == 25
    assert found.by_subject == (key == 0)
    for fold in found.folds:
        assert len(fold.train) + len(fold.test) == 25
        assert not {video[key] for video in fold.train} & {video[key] for video in fold.test}


def test_holdout_none_and_defaults(large):
    (fold,) = split(large, "holdout").folds
    assert (len(fold.train), len(fold.validation), len(fold.test)) == (16, 4, 5)
    (fold,) = split(large, "none").folds
    assert (len(fold.train), fold.test) == (25, {})
    assert split(large).name == "louo"
    (large / "trials.csv").unlink()
    assert split(large).name == "5fold"


@pytest.mark.parametrize("name", ["5fold", "3fold-subject", "holdout"])
def test_a_new_video_moves_no_other(large, name):
    before = fold_of(split(large, name))
    for seed, video in enumerate(["A0", "01", "02"]):
        add_trial(large, video, seed, seconds=1)
        edit(large / "trials.csv", "trial\n", f"trial\n{video},{video[0]},9\n")
    after = fold_of(split(large, name))
    assert before.items() <= after.items()
    if name == "3fold-subject":
        assert after["A0"] == after["A1"]


def test_the_seed_decides_the_folds(large):
    first = fold_of(split(large, "5fold"))
    assert fold_of(split(large, "5fold", seed=1)) != first
    shutil.rmtree(large / "splits")
    assert fold_of(split(large, "5fold")) == first


@pytest.mark.parametrize("name", ["5fold", "louo", "loso", "3fold-subject"])
def test_identical_videos_share_a_fold(large, name):
    shutil.copy(large / "videos/A1.mkv", large / "videos/D4.mkv")
    for seed in range(4):
        folds = fold_of(split(large, name, seed=seed))
        assert folds["A1"] == folds["D4"]


def test_saved_folds_that_would_now_leak_are_refused(large):
    folds = fold_of(split(large, "5fold-subject"))
    assert folds["A1"] != folds["B1"]
    edit(large / "trials.csv", "A1,A", "A1,B")
    with pytest.raises(FeatbankError, match=r"different folds.*Delete the file"):
        split(large, "5fold-subject")


def test_a_video_without_a_subject_is_refused_once_any_is_known(study):
    edit(study / "trials.csv", "A1,A", "A1,")
    with pytest.raises(FeatbankError, match="'A1' has no subject"):
        split(study, "2fold")


def test_splits_from_a_file(study):
    path = write(study / "mine.csv", "video,fold\nA1,1\nA2,2\nB1,1\nB2,2\nC1,1\n")
    with pytest.raises(FeatbankError, match="'C2' has no fold"):
        split(study, "mine.csv")
    edit(path, "C1,1", "C1,1\nC2,02")
    assert [tuple(fold.test) for fold in split(study, "mine.csv").folds] == [
        ("A1", "B1", "C1"),
        ("A2", "B2", "C2"),
    ]
    write(path, "video,split\nA1,Train\nA2,train\nB1,val\nB2,train\nC1,test\nC2,test\n")
    (fold,) = split(study, "mine.csv").folds
    assert (list(fold.validation), list(fold.test)) == (["B1"], ["C1", "C2"])


def test_instances_are_split_across_videos(large):
    (fold,) = split(large, "instances").folds
    roles = [
        {(v, s) for v in role for s in role[v]} for role in (fold.train, fold.validation, fold.test)
    ]
    assert list(map(len, roles)) == [48, 12, 15]
    assert len(set.union(*roles)) == 75
    assert fold.train.keys() & fold.test.keys()


def test_validation_withholds_whole_subjects(large):
    for fold in split(large, "louo", validate=True).folds:
        assert len(fold.validation) == 5
        assert not {v[0] for v in fold.validation} & {v[0] for v in [*fold.train, *fold.test]}


@pytest.mark.parametrize("seed", range(5))
def test_budgets_are_per_class_and_nested(large, seed):
    shares = sorted(np.random.default_rng(seed).choice(np.arange(1, 21), 3, replace=False) / 20)
    previous = set()
    for share in shares:
        fold = split(large, "louo", annot=share, seed=seed).folds[seed]
        kept = {(video, segment) for video in fold.train for segment in fold.train[video]}
        assert set(Counter(segment.label for _, segment in kept).values()) == {round(20 * share)}
        assert previous < kept
        assert not fold.train.keys() & set(fold.test)
        previous = kept


@pytest.mark.parametrize(
    ("name", "annot", "message"),
    [("louo", 60, "such as 0.6"), ("9fold", 1, "needs 9"), ("lou", 1, "no split 'lou'")],
)
def test_impossible_requests_are_explained(study, name, annot, message):
    with pytest.raises(FeatbankError, match=message):
        split(study, name, annot=annot)
