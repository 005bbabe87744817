"""The skip alarm, on simulated audiences that play and skip as recorded people did.

Its constants were chosen on the people with even numbers. These tests use the others.
"""

from collections import defaultdict

import numpy as np
import pytest

from firstspin.evaluation.live.habits import SITUATIONS, Habit
from firstspin.evaluation.live.skip_alarm import LOOK_EVERY, Tracks, detect
from firstspin.evaluation.live.windows import BUCKETS
from tests.support.skipping import Audience, recorded_people

pytestmark = pytest.mark.slow

BEFORE = 15_000  # tracks ahead of a change
SIZES = (70, 500, 3_000)  # of an audience


@pytest.fixture(scope="module")
def people(data):
    return recorded_people(data / "logs/sessions.parquet", parity=1)


def heard(*parts):
    users, skips = map(np.concatenate, zip(*parts, strict=True))
    habits, situations = defaultdict(Habit), []
    for user, skipped in zip(users.tolist(), skips.tolist(), strict=True):
        situations.append(habits[user].situation())
        habits[user].learn(skipped)
    assert max(situations) < SITUATIONS
    return Tracks(users % BUCKETS, np.array(situations), skips.astype(float))


def first_alarm(tracks, start=0):
    """How many tracks after `start` the alarm fires."""
    for seen in range(start + LOOK_EVERY, len(tracks.skipped) + 1, LOOK_EVERY):
        if detect(tracks.part(0, seen)).verdict == "drifting":
            return seen - start
    return None


@pytest.mark.parametrize("listeners", SIZES)
def test_ten_points_more_skips_fire_within_5000_tracks(people, listeners):
    fired = 0
    for seed in range(1_000, 1_020):
        audience = Audience(people, listeners, seed)
        tracks = heard(audience.tracks(BEFORE), audience.tracks_with_more_skips(5_000, 0.1))
        fired += first_alarm(tracks, BEFORE) is not None
    assert fired >= 19


def test_steady_streams_stay_quiet_though_skippers_or_strangers_flood_in(people):
    rises = []
    for seed in range(2_000, 2_100):
        audience = Audience(people, SIZES[seed % 3], seed)
        before = audience.tracks(BEFORE)
        if seed % 4 == 0:
            audience.favour_skippers()
        elif seed % 4 == 1:
            audience.let_in_strangers()
        after = audience.tracks(10_000)
        tracks = heard(before, after)
        assert (first_alarm(tracks), detect(tracks).verdict) == (None, "steady"), seed
        rises.append(after[1].mean() - before[1].mean())
    assert max(rises) > 0.1  # so an alarm on the plain share would have fired


def test_one_listener_who_skips_thousands_of_tracks_raises_no_alarm(people):
    audience = Audience(people, 70, seed=0)
    before, (users, skips) = audience.tracks(BEFORE), audience.tracks(5_000)
    users[::2], skips[::2] = np.bincount(before[0], ~before[1]).argmax(), True
    assert first_alarm(heard(before, (users, skips)), BEFORE) is None


def test_the_alarm_holds_while_the_fault_lasts_and_clears_after_the_remedy(people):
    audience = Audience(people, 500, seed=0)
    parts = [audience.tracks(80_000), audience.tracks_with_more_skips(20_000, 0.1)]
    tracks = heard(*parts, audience.tracks(20_000))
    during = [detect(tracks.part(0, seen)) for seen in range(85_000, 100_001, 1_000)]
    assert {alarm.verdict for alarm in during} == {"drifting"}
    assert all(0.85 < alarm.play_ratio < 0.95 for alarm in during)
    assert detect(tracks.part(20_000, 120_000)).verdict == "steady"


def test_too_few_tracks_or_listeners_give_no_verdict():
    def verdict(tracks, listeners):
        return detect(heard((np.arange(tracks) % listeners, np.zeros(tracks, bool)))).verdict

    assert (verdict(2_999, 50), verdict(9_000, 9)) == ("no-data", "no-data")
    assert verdict(3_000, 50) == "steady"
