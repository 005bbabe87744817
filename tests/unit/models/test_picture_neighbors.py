import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstspin.arrays import Ragged, numbers
from firstspin.models.pictures.neighbors import guess_group, nearest, votes
from firstspin.models.ranking import top
from firstspin.pictures import descriptor

ARTISTS = st.lists(st.tuples(st.integers(-2, 2), st.integers(0, 3), st.booleans()), max_size=40)


@given(ARTISTS, st.integers(0, 50))
def test_top_sorts_the_allowed_by_score_then_fans_then_number(artists, n):
    scores, fans, allowed = np.array(artists, np.int32).reshape(-1, 3).T.copy()
    order = sorted(range(len(artists)), key=lambda a: (-scores[a], -fans[a], a))

    assert top(np.float32(scores), fans, n).tolist() == order[:n]
    only_allowed = top(np.float32(scores), fans, n, allowed.astype(bool))
    assert only_allowed.tolist() == [artist for artist in order if allowed[artist]][:n]


def test_top_refuses_arrays_of_different_lengths():
    with pytest.raises(ValueError, match="one entry per artist"):
        top(np.zeros(3, np.float32), numbers([1, 2]), 2)


def test_the_chart_fills_a_list_that_the_votes_leave_short():
    fans = numbers([1, 7, 9, 2])
    assert top(votes(Ragged.of([[0], [0, 3]]), 4), fans, 4).tolist() == [0, 3, 2, 1]
    assert top(votes(Ragged.of(), 4), fans, 4).tolist() == [2, 1, 3, 0]


@given(st.lists(st.sampled_from(["pop", "soul", "metal", None]), max_size=12))
def test_the_guess_is_the_commonest_group_and_the_nearest_among_equals(groups):
    known = [group for group in groups if group]
    assert guess_group(groups) == max(known, key=known.count, default=None)


@pytest.mark.parametrize("k", [1, 7, 500])
def test_the_nearest_are_others_in_order_of_distance_then_row(k):
    codes = np.zeros((90, 256), np.uint8)
    codes[:, :2] = np.random.default_rng(0).integers(4, size=(90, 2))  # many ties
    users = numbers(range(0, 90, 2))

    found = nearest(descriptor("cs"), codes, users, users, k)

    for user, neighbors in zip(users, found, strict=True):
        distance = np.abs(codes.astype(int) - codes[user]).sum(axis=1)
        assert neighbors.tolist() == sorted(set(users) - {user}, key=lambda u: (distance[u], u))[:k]


def test_top_passes_over_no_block_that_holds_a_winner_or_a_tie():
    rng = np.random.default_rng(0)
    scores, fans = rng.integers(50, size=(2, 1_000), dtype=np.int32)
    allowed = rng.random(1_000) < 0.5
    best = sorted(np.flatnonzero(allowed), key=lambda a: (-scores[a], -fans[a], a))[:20]
    for kind in (np.float32, np.int32):
        assert top(scores.astype(kind), fans, 20, allowed).tolist() == best
