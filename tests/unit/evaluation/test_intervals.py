import math

import numpy as np
import pytest

from firstspin.evaluation.intervals import difference, gain, mean


def width(estimate):
    return estimate.high - estimate.low


@pytest.mark.parametrize("users", [400, 50_000])
def test_a_mean_has_the_textbook_interval(users):
    values = np.random.default_rng(0).normal(3, 2, users)
    estimate = mean(values)
    assert estimate.value == pytest.approx(values.mean())
    assert width(estimate) == pytest.approx(2 * 1.96 * 2 / users**0.5, rel=0.1)


def test_about_95_in_100_intervals_hold_the_true_gain():
    rng, held = np.random.default_rng(0), 0
    for _ in range(400):
        ease = rng.uniform(0.1, 0.5, 200)
        estimate = gain(rng.binomial(20, ease * 1.1), rng.binomial(20, ease))
        held += estimate.low <= 0.1 <= estimate.high
    assert held / 400 == pytest.approx(0.95, abs=0.03)


def test_pairing_sees_a_small_difference_between_very_different_users():
    rng = np.random.default_rng(0)
    baseline = rng.normal(0, 10, 300)
    estimate = difference(baseline + rng.normal(0.1, 0.1, 300), baseline)
    assert 0.08 < estimate.low < estimate.high < 0.12


def test_repeating_each_users_observation_does_not_narrow_the_interval():
    values, users = np.random.default_rng(0).random(100), [f"u{n:03}" for n in range(100)]
    repeated = mean(np.repeat(values, 16), np.repeat(users, 16))
    assert width(repeated) == pytest.approx(width(mean(values)))


def test_the_seed_decides_the_interval():
    values = np.random.default_rng(0).random(50)
    assert mean(values, seed=1) == mean(values, seed=1) != mean(values, seed=2)


def test_what_cannot_be_known_is_not_made_up():
    assert str(mean([])) == str(gain([1, 2], [0, 0])) == "n/a"
    assert math.isnan(mean([1, 2], users=["ann", "ann"]).low)
    assert gain([1, 1, 1], [1, 0, 0]).high == math.inf
