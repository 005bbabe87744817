import numpy as np
import pytest

from firstspin.arrays import numbers
from firstspin.listen_log import How
from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.artists.taste import RECENT_ROWS
from firstspin.models.evidence import Community, Evidence
from tests.support.logs import evidence_of, log_of

COMMUNITY = Community(numbers([10] * 60), 100)


def weights(evidence):
    return dict(zip(evidence.taste.artists.tolist(), evidence.taste.weights.tolist(), strict=True))


def test_of_two_artists_played_as_often_the_recent_one_weighs_more():
    weight = weights(evidence_of(log_of([10] * 100 + [20] * 100)))
    assert weight[2] > 1.2 * weight[1]
    assert weight[1] + weight[2] == pytest.approx(2)


def test_a_skip_speaks_against_an_artist_and_lowers_their_score():
    evidence = evidence_of(log_of([10]), log_of([20], How.SKIPPED))
    assert -weights(evidence)[1] < weights(evidence)[2] < 0
    scores = Hybrid().scores(evidence, COMMUNITY)
    assert scores[2] == pytest.approx(scores[3] / 2)


def test_many_skips_do_not_cancel_a_like():
    evidence = evidence_of(log_of([10] * 6), log_of(np.arange(20, 600, 4), How.SKIPPED))
    assert evidence.taste.weights.sum() > 0.6


def test_an_artist_who_was_tried_long_ago_gives_way_to_new_ones():
    for later, left in (RECENT_ROWS - 1, 1), (RECENT_ROWS, 1 / 3):
        scores = Hybrid().scores(evidence_of(log_of([10] + [20] * later)), COMMUNITY)
        assert scores[1] == pytest.approx(left * scores[3])


def test_a_play_that_the_radio_chose_says_less():
    weight = weights(evidence_of(log_of([10, 20], [How.BY_RADIO, 0])))
    assert weight[1] == pytest.approx(weight[2] / 2, rel=0.01)


def test_the_radios_choices_never_drown_the_picks():
    aired = log_of(np.arange(5_000) % 500, How.BY_RADIO)
    weight = weights(evidence_of(aired, picked=[55, 56, 57]))
    assert (weight[55] + weight[56] + weight[57]) / sum(weight.values()) == pytest.approx(2 / 3)


def test_a_listener_with_skips_alone_has_a_taste():
    assert not len(Evidence().taste.artists)
    assert weights(evidence_of(log_of([20], How.SKIPPED)))[2] < 0
