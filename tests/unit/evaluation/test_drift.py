"""The drift detector, on simulated streams of scored lists with a known change point."""

import numpy as np
import pytest

from firstspin.evaluation.live.drift import LOOK_EVERY, detect
from firstspin.evaluation.live.windows import SCORE, SOURCES, TOP, precisions

USERS, SCENES, ARTISTS = 3_000, 12, 600
POPULAR, PICTURE, HYBRID = (SOURCES.index(name) for name in ("popular", "picture", "hybrid"))
BEFORE = 6_000  # lists ahead of a change


class Radio:
    """Users differ in how much they explore and in how true to their scene, and they come back.

    A list is the Top-20 of the scene that its user is taken for. Precision is about 0.04.
    """

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        fame = 1 / (np.arange(ARTISTS) + 8)
        own = fame * (np.arange(ARTISTS) % SCENES == np.arange(SCENES)[:, None])
        self.own, self.fame = own / own.sum(axis=1, keepdims=True), fame / fame.sum()
        self.tops = np.argsort(-(self.own + self.fame), axis=1)[:, :TOP]
        self.scenes = rng.integers(SCENES, size=USERS)
        self.loyalty = rng.beta(2, 4, USERS)
        self.appetite = rng.lognormal(0.5, 0.8, USERS)
        self.visits = rng.dirichlet(np.ones(USERS))

    def lists(self, count, listening=1.0, shifted=0.0, unrelated=0.0, newcomers=0.3):
        rng = self.rng
        users = rng.choice(USERS, count, p=self.visits)
        is_new = rng.random(count) < newcomers
        true = self.scenes[users]
        misread = is_new & (rng.random(count) < 0.2 + 0.8 * unrelated)
        taken_for = np.where(misread, rng.integers(SCENES, size=count), true)
        true = np.where(users < shifted * USERS, (true + 1) % SCENES, true)

        listed, loyalty = self.tops[taken_for], self.loyalty[users, None]
        chances = loyalty * self.own[true[:, None], listed] + (1 - loyalty) * self.fame[listed]
        picks = listening * self.appetite[users] * rng.gamma(2, 0.5, count)
        hits = (rng.random(listed.shape) < 1 - np.exp(-picks[:, None] * chances)).sum(axis=1)
        scored = np.zeros(count, SCORE)
        scored["bucket"], scored["places"], scored["served_new"] = users % 256, TOP, hits
        scored["source"], scored["cold"] = np.where(is_new, PICTURE, HYBRID), is_new
        scored["outcomes"] = hits + rng.poisson(picks * (1 - chances.sum(axis=1)))
        return scored


def first_alarm(scored, start=0):
    """How many lists after `start` the alarm fires, and what it says."""
    for seen in range(start + LOOK_EVERY, len(scored) + 1, LOOK_EVERY):
        if (drift := detect(scored[:seen])).verdict == "drifting":
            return seen - start, drift
    return None


def fall(seed, before, after):
    radio = Radio(seed)
    old, new = (precisions(radio.lists(40_000, **each), "served") for each in (before, after))
    return 1 - new.mean() / old.mean()


@pytest.mark.parametrize(
    ("before", "after"),
    [({}, {"shifted": 0.47}), ({"newcomers": 0.56}, {"newcomers": 0.56, "unrelated": 1.0})],
    ids=["tastes shift", "avatars become unrelated to taste"],
)
def test_a_fall_by_a_quarter_fires_within_2000_lists(before, after):
    assert np.mean([fall(seed, before, after) for seed in range(5)]) == pytest.approx(
        0.25, abs=0.02
    )
    fired = 0
    for seed in range(20):
        radio = Radio(seed)
        stream = np.concatenate([radio.lists(BEFORE, **before), radio.lists(2_000, **after)])
        fired += first_alarm(stream, BEFORE) is not None
    assert fired >= 19


def test_steady_streams_stay_quiet_though_listening_falls_or_newcomers_flood_in():
    changes = [{}, {"listening": 0.75}, {"listening": 0.3}, {"newcomers": 0.8}]
    alarms = 0
    for seed in range(100):
        radio = Radio(100 + seed)
        stream = np.concatenate([radio.lists(10_000), radio.lists(10_000, **changes[seed % 4])])
        assert detect(stream).verdict != "no-data"
        alarms += first_alarm(stream) is not None
    assert alarms <= 1


def test_a_source_with_few_lists_is_named_when_it_fails():
    radio = Radio(0)
    before, after = (
        radio.lists(BEFORE, newcomers=0.1),
        radio.lists(3_000, newcomers=0.1, unrelated=1),
    )
    _, drift = first_alarm(np.concatenate([before, after]), BEFORE)
    assert drift.source == "picture"
    assert drift.hit_ratio < 0.75


def test_the_alarm_holds_while_the_fault_lasts_and_clears_after_the_remedy():
    radio = Radio(1)
    broken = np.concatenate([radio.lists(20_000), radio.lists(10_000, shifted=0.47)])
    assert {detect(broken[:seen]).verdict for seen in range(22_000, 30_001, 500)} == {"drifting"}
    assert detect(np.concatenate([broken, radio.lists(2_000)])).verdict == "steady"


def test_too_few_lists_or_hits_give_no_verdict():
    assert detect(np.zeros(0, SCORE)).verdict == "no-data"
    assert detect(Radio(0).lists(1_000)).verdict == "no-data"
    assert detect(Radio(0).lists(5_000, listening=0)).verdict == "no-data"
