import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstspin.arrays import numbers
from firstspin.models.artists.long_tail import HEAD, TAIL, reserve, thirds

LISTS = st.lists(st.integers(0, 40), unique=True).map(numbers)


def test_thirds_hold_equal_shares_of_the_likes():
    fans = numbers(np.random.default_rng(0).permutation(100_000 // np.arange(50, 5_000)))
    shares = np.bincount(thirds(fans), weights=fans) / fans.sum()
    assert shares == pytest.approx([1 / 3] * 3, abs=0.01)
    assert (np.diff(thirds(fans)[np.argsort(-fans)]) >= 0).all()


def test_where_most_artists_have_one_fan_those_are_the_tail():
    assert thirds(numbers([3, *[1] * 20])).tolist() == [HEAD, *[TAIL] * 20]


def test_without_likes_everyone_is_in_the_tail():
    assert thirds(numbers([0, 0])).tolist() == [TAIL, TAIL]
    assert thirds(numbers()).tolist() == []


@given(LISTS, LISTS, st.floats(0, 1), st.integers(0, 50))
def test_a_longer_list_only_adds_to_a_shorter_one(ranked, reserved, share, n):
    whole = reserve(ranked, reserved, share, 100).tolist()
    assert sorted(whole) == sorted({*ranked, *reserved})
    assert reserve(ranked[:n], reserved[:n], share, n).tolist() == whole[:n]


@given(st.floats(0, 1))
def test_every_stretch_from_the_top_has_its_share(share):
    merged = reserve(numbers(range(50)), numbers(range(100, 150)), share, 50)
    assert np.cumsum(merged >= 100) == pytest.approx(share * np.arange(1, 51), abs=0.5001)
