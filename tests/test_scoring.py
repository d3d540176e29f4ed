from fractions import Fraction

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

import heads
from featbank.timeline import Segment, Timeline
from heads.predictions import Predictions
from heads.scoring import score_folds
from heads.scoring.classification import classification_scores
from tests.helpers import run, run_json, write


def folders(root, videos):
    """Label files at 1 fps from strings with a letter for each frame and '.' for none."""
    for number, pair in enumerate(videos):
        for side, letters in zip(("truth", "pred"), pair, strict=True):
            rows = [f"{k},{k + 1},{letter}\n" for k, letter in enumerate(letters) if letter != "."]
            write(root / side / f"{number}.csv", "start,end,label\n" + "".join(rows))
    return root / "truth", root / "pred"


def test_a_case_worked_by_hand(tmp_path):
    # The prediction has 5 segments for 3, and its first 'b' claims the true 'b' at IoU 1/4.
    scores = run_json(
        "heads", "score", *folders(tmp_path, [("aaaabbbbcc", "aaaababbcc")]), "--fps", 1
    )
    assert scores["frame"] == pytest.approx(
        {
            "accuracy": 90,
            "macro_f1": 100 * (8 / 9 + 6 / 7 + 1) / 3,
            "edit": 60,
            **dict.fromkeys(["f1@10", "f1@25", "f1@50"], 75),
        }
    )


def test_overlap_thresholds_are_inclusive(tmp_path):
    scores = heads.score(*folders(tmp_path, [("aaaa", "abbb")]), fps=1)["frame"]
    assert (scores["f1@25"], scores["f1@50"]) == (pytest.approx(200 / 3), 0)


def test_means_over_videos_differ_from_pooled_scores(tmp_path):
    scores = heads.score(*folders(tmp_path, [("a", "b"), ("aaa", "aaa")]), fps=1)
    assert (scores["frame"]["accuracy"], scores["frame_pooled"]["accuracy"]) == (50, 75)


def test_unlabelled_time_is_scored_only_as_a_named_background(tmp_path):
    pair = folders(tmp_path, [("aa..aa", "aaxyaa")])
    assert set(heads.score(*pair, fps=1)["frame"].values()) == {100}
    scores = heads.score(*pair, fps=1, background="x")["frame"]
    assert (scores["accuracy"], scores["edit"]) == pytest.approx((500 / 6, 200 / 3))


def test_a_short_prediction_is_wrong_and_a_missing_one_is_an_error(tmp_path):
    truth, pred = folders(tmp_path, [("aaaa", "aa")])
    assert heads.score(truth, pred, fps=1)["frame"]["accuracy"] == 50
    (pred / "0.csv").unlink()
    assert "no prediction named '0'" in run("heads", "score", truth, pred, fails=True).stderr


@pytest.mark.parametrize("seed", range(10))
def test_edit_agrees_with_the_textbook_recurrence(seed, tmp_path):
    random = np.random.default_rng(seed)
    a, b = (
        "".join("abcd"[i % 4] for i in random.integers(1, 4, n).cumsum()) for n in (12, seed + 1)
    )
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(above[j] + (x != y), above[j + 1] + 1, row[-1] + 1))
    edit = heads.score(*folders(tmp_path, [(a, b)]), fps=1)["frame"]["edit"]
    assert edit == pytest.approx(100 * (1 - row[-1] / 12))


@pytest.mark.parametrize("seed", range(5))
def test_macro_scores_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    truth, guess = random.choice(list("abcd"), 20), random.choice(list("bcde"), 20)
    expected = precision_recall_fscore_support(truth, guess, average="macro", zero_division=0)
    scores = classification_scores(list(zip(truth, guess, strict=True)))
    found = [scores[f"macro_{name}"] / 100 for name in ("precision", "recall", "f1")]
    assert found == pytest.approx(expected[:3])


def test_clips_lie_inside_gestures_and_short_gestures_count():
    truth = [Segment(Fraction(0), Fraction(21, 5), "a"), Segment(Fraction(5), Fraction(6), "b")]
    says_a = np.zeros(30, np.float32)
    says_a[[14, 20]] = 0.9  # the clips of 'a' end at samples 14, 17 and 20
    timeline = Timeline(Fraction(5), 30)
    predictions = Predictions(timeline, ("a", "b"), np.stack([says_a, 1 - says_a], axis=1))
    scores = score_folds([{"v": predictions}], {"v": truth})
    assert scores["clip"]["accuracy"] == pytest.approx(200 / 3)
    assert scores["gesture"]["accuracy"] == 100
    wrong = Predictions(timeline, ("b", "a"), predictions.probabilities)
    folds = [{"v": predictions, "w": predictions}, {"x": wrong}]
    assert score_folds(folds, dict.fromkeys("vwx", truth))["gesture"]["accuracy"] == 50
