"""What every model must do, on a checkerboard: even users like even items, and odd ones odd."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from firstspin.arrays import Ragged, numbers
from firstspin.evaluation.models.folds import Fold
from firstspin.models.evidence import Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.registry import MODELS

USERS, ITEMS = 120, 60
PERSONAL = sorted(MODELS.keys() - {"random", "popular"})


@pytest.fixture(scope="module")
def board():
    """Each user likes most of their own colour, and has tried a few of the other once."""
    draws = np.random.default_rng(0).random((USERS, ITEMS))
    own_colour = np.add.outer(range(USERS), range(ITEMS)) % 2 == 0
    plays = np.where(own_colour, 20 * (draws < 0.8), draws < 0.5)
    return Interactions(csr_array(plays.astype(np.int32)), tags=Ragged.of(np.c_[:ITEMS] % 2))


def listed(name, table, liked, n=20, seed=0):
    fold = Fold(name, MODELS[name](table, seed=seed), table, users=numbers())
    return fold.top(fold.scores(numbers(liked)), n, numbers(liked))


@pytest.mark.parametrize("colour", [0, 1])
@pytest.mark.parametrize("name", PERSONAL)
def test_a_newcomer_gets_their_own_colour(board, name, colour):
    assert set(listed(name, board, [colour, colour + 2, colour + 4]) % 2) == {colour}


@pytest.mark.parametrize("name", ["popular", *PERSONAL])
def test_a_listener_without_likes_gets_the_chart(board, name):
    chart = np.argsort(-board.community.fans, kind="stable")[:20]
    assert listed(name, board, []).tolist() == chart.tolist()


@pytest.mark.parametrize("name", MODELS)
def test_the_same_seed_gives_the_same_list(board, name):
    assert listed(name, board, [1], seed=3).tolist() == listed(name, board, [1], seed=3).tolist()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("users", [1, 2, 9])
def test_every_item_has_a_finite_score_however_small_the_table(name, users):
    table = Interactions.from_numbers(range(users), [0] * users, [9] * users, shape=(users, 9))
    model = MODELS[name](table, seed=0)
    for liked in [], [0], [8]:
        scores = model.scores(Evidence(liked=numbers(liked)), table.community)
        assert (scores.shape, scores.dtype) == ((9,), np.float32)
        assert np.isfinite(scores).all()


def test_explicit_als_follows_ratings_where_they_contradict_playcounts(board):
    ratings = board.plays.astype(np.float32)
    users, items = ratings.nonzero()
    ratings.data[:] = np.where((users < USERS // 2) == (items < ITEMS // 2), 5, 1)
    assert max(listed("explicit-als", replace(board, ratings=ratings), [0, 1, 2, 3])) < ITEMS // 2
