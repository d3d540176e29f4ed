"""The decoder of gesture order, and calibration."""

from fractions import Fraction
from itertools import accumulate, groupby, pairwise, product

import numpy as np
import pytest

from featbank.timeline import Segment
from heads.calibration import fit_temperature
from heads.decoder import Filter, evidence_power, learn_transitions, viterbi

FPS, GESTURES = Fraction(5), "abcd"


def video(order, seconds=None):
    ends = [0, *accumulate(seconds or [4] * len(order))]
    return [Segment(a, b, label) for (a, b), label in zip(pairwise(ends), order, strict=True)]


def filtered(transitions, power, lag, probabilities, chunk=1000):
    found = Filter(transitions, power, lag)
    parts = [probabilities[k : k + chunk] for k in range(0, len(probabilities), chunk)]
    return np.concatenate([*map(found.extend, parts), found.finish()])


def decoded(transitions, lag, probabilities):
    power = evidence_power(FPS, lag)
    if lag is None:
        return viterbi(transitions, power, probabilities)
    return filtered(transitions, power, lag, probabilities)


def order_of(scores):
    return "".join(GESTURES[index] for index, _ in groupby(scores.argmax(1)))


def shown(order):
    return np.repeat([[0.85 if g == label else 0.05 for g in GESTURES] for label in order], 15, 0)


def test_order_and_durations_come_from_the_labels():
    found = learn_transitions([video("abcd", [2, 8, 4, 4])] * 10, GESTURES, FPS)
    np.testing.assert_allclose(found.sum(1), 1)
    np.testing.assert_allclose(1 / (1 - found.diagonal()), [10, 40, 20, 20], rtol=0.02)
    assert found[0, 1] > 10 * found[0, 2] > 0


def test_gestures_on_either_side_of_a_hidden_one_are_not_neighbours():
    a, _, c, d = video("abcd")
    found = learn_transitions([[a, c, d]] * 10, GESTURES, FPS)
    assert found[0, 2] == found[0, 3] < found[2, 3]


@pytest.mark.parametrize("lag", [0, 5, None])
def test_a_flicker_goes_and_a_wrong_order_is_still_reported(lag):
    transitions = learn_transitions([video("abcd")] * 1000, GESTURES, FPS)
    flickering = shown("abcd")
    flickering[7] = [0.4, 0.05, 0.5, 0.05]
    assert order_of(flickering) == "acabcd"
    assert order_of(decoded(transitions, lag, flickering)) == "abcd"
    assert order_of(decoded(transitions, lag, shown("acbad"))) == "acbad"


@pytest.mark.parametrize("seed", range(5))
def test_each_decoder_equals_a_search_of_all_paths(seed):
    random = np.random.default_rng(seed)
    transitions, probabilities = random.dirichlet([1] * 3, 3), random.dirichlet([1] * 3, 6)

    def chances(rows):
        paths = np.array(list(product(range(3), repeat=rows)))
        seen = probabilities[np.arange(rows), paths] ** 2
        return paths, seen.prod(1) * transitions[paths[:, :-1], paths[:, 1:]].prod(1)

    paths, chance = chances(6)
    assert viterbi(transitions, 2, probabilities).argmax(1).tolist() == list(paths[chance.argmax()])
    for lag, chunk in product((0, 2, 9), (1, 4)):
        found = np.exp(filtered(transitions, 2, lag, probabilities, chunk))
        for row in range(6):
            paths, chance = chances(min(row + lag + 1, 6))
            expected = np.bincount(paths[:, row], chance)
            np.testing.assert_allclose(found[row] / found[row].sum(), expected / expected.sum())


def test_calibration_undoes_overconfidence():
    random = np.random.default_rng(0)
    honest = random.dirichlet([0.5] * 4, 4000)
    truth = [GESTURES[random.choice(4, p=row)] for row in honest]
    truth[::5] = [None] * 800
    assert fit_temperature(6 * np.log(honest), truth, GESTURES) == pytest.approx(6, rel=0.1)
