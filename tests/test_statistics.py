"""Intervals and tests, checked by hand and by simulation."""

import numpy as np
import pytest
from scipy import stats

from heads.reporting.statistics import Sample, holm, interval, p_value, smallest_p

STUDIES, SUBJECTS = 2000, 8
ONE_EACH = np.arange(SUBJECTS)
UNEVEN = np.repeat(ONE_EACH, [5, 5, 4, 5, 2, 5, 8, 3])


def coverage(studies, units, truth):
    spans = [interval(Sample.of(scores, units)) for scores in studies]
    return np.mean([low <= truth <= high for low, high in spans])


def test_intervals_cover_normal_scores():
    studies = np.random.default_rng(0).normal(75, 8, (STUDIES, SUBJECTS))
    assert 0.93 <= coverage(studies, ONE_EACH, 75) <= 0.97


def test_intervals_cover_skewed_scores():
    studies = 100 * np.random.default_rng(1).beta(9, 1, (STUDIES, SUBJECTS))
    assert 0.90 <= coverage(studies, ONE_EACH, 90) <= 0.97


def test_a_subjects_videos_are_not_taken_for_independent():
    random = np.random.default_rng(2)
    skills = random.normal(75, 8, (STUDIES // 2, SUBJECTS))
    studies = skills[:, UNEVEN] + random.normal(0, 3, (len(skills), len(UNEVEN)))
    assert coverage(studies, UNEVEN, 75) >= 0.92
    assert coverage(studies[:100], np.arange(len(UNEVEN)), 75) < 0.8


def test_the_test_rarely_rejects_a_true_null_and_finds_a_real_lead():
    random = np.random.default_rng(3)
    first, second = 100 * random.beta(9, 1, (2, 5000, SUBJECTS))

    def rejections(lead):
        pairs = zip(first + lead, second, strict=True)
        found = [p_value(Sample.of(a, ONE_EACH) - Sample.of(b, ONE_EACH)) for a, b in pairs]
        return np.mean(np.array(found) <= 0.05)

    assert 0.035 <= rejections(0) <= 0.055
    assert rejections(20) > 0.9


@pytest.mark.parametrize("count", [8, 15])
def test_p_agrees_with_an_exact_test(count):
    differences = np.random.default_rng(4).normal(0.5, 1, count)
    exact = stats.permutation_test(
        [differences], np.mean, permutation_type="samples", n_resamples=np.inf
    )
    found = p_value(Sample.of(differences, np.arange(count)))
    assert found == pytest.approx(exact.pvalue, abs=1e-12 if count == 8 else 0.01)


def test_few_or_tied_units():
    assert interval(Sample.of([70, 80], [0, 0])) is None
    assert interval(Sample.of([70, 80, 90], [0, 1, 2])) == pytest.approx((55.16, 104.84), abs=0.01)
    assert interval(Sample.of([100] * 8, ONE_EACH)) == (100, 100)
    assert interval(Sample.of([100] * 7 + [92], ONE_EACH)) == pytest.approx((96.64, 101.36), 1e-3)
    assert p_value(Sample.of([0] * 8, ONE_EACH)) == 1
    assert p_value(Sample.of([1, 2, 3, 4, 5], range(5))) == smallest_p(5) == 1 / 16


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
