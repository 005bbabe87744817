import io

import numpy as np
import pytest
from scipy.sparse import csr_array

from firstspin.arrays import Ragged, numbers
from firstspin.models.evidence import Community, Evidence
from firstspin.models.pictures import linear_map as picture_map
from firstspin.models.pictures import taste as picture_taste
from firstspin.models.pictures.taste import PictureTaste
from firstspin.models.pictures.votes import vote_shifts, vote_shifts_of_many

ARTISTS = 60


def checkerboard(users=400, seed=0):
    """Even users like even artists, 6 times in 10, and odd ones odd. Their pictures tell which."""
    rng = np.random.default_rng(seed)
    side = np.arange(users)[:, None] % 2
    codes = rng.integers(100, size=(users, 256)) + 100 * (np.arange(256) % 2 == side)
    likes = rng.random((users, ARTISTS)) < np.where(np.arange(ARTISTS) % 2 == side, 0.6, 0.1)
    return codes.astype(np.uint8), csr_array(likes.astype(np.float32))


def among(rows):
    return Ragged(numbers(rows.indices), numbers(np.diff(rows.indptr)))


CODES, LIKES = checkerboard()
COMMUNITY = Community(numbers(LIKES.sum(axis=0)), 400)
CHART = np.float32(COMMUNITY.fans) / 400
EVEN_NEWCOMER = Evidence(
    picture=checkerboard(seed=1)[0][0], neighbor_likes=among(LIKES[np.r_[0:400:2, 1:100:2]])
)


@pytest.fixture(scope="module")
def model():
    return PictureTaste.fit("cs", CODES, LIKES)


def test_scores_are_the_chances_of_a_like(model):
    scores = model.scores(EVEN_NEWCOMER, COMMUNITY)
    assert scores.dtype == np.float32
    assert scores[0::2] == pytest.approx(0.6, abs=0.15)
    assert scores[1::2] == pytest.approx(0.1, abs=0.1)


def test_without_a_picture_the_scores_are_the_chart(model):
    assert np.array_equal(model.scores(Evidence(), COMMUNITY), CHART)
    assert PictureTaste().scores(EVEN_NEWCOMER, Community(numbers(), 0)).size == 0


@pytest.mark.parametrize(
    "codes",
    [np.random.default_rng(2).permutation(CODES), np.zeros_like(CODES)],
    ids=["shuffled", "identical"],
)
def test_pictures_that_say_nothing_leave_the_chart_as_it_is(codes):
    fitted = PictureTaste.fit("cs", codes, LIKES)
    assert np.array_equal(fitted.scores(EVEN_NEWCOMER, COMMUNITY), CHART)


def test_before_a_fit_only_neighbors_who_agree_beyond_luck_are_followed():
    agreeing = PictureTaste().scores(EVEN_NEWCOMER, COMMUNITY)
    assert agreeing[0::2].min() > agreeing[1::2].max()

    drawn = (np.random.default_rng(seed).permutation(400)[:250] for seed in range(50))
    at_random = [
        PictureTaste().scores(Evidence(neighbor_likes=among(LIKES[d])), COMMUNITY) for d in drawn
    ]
    assert np.mean([np.array_equal(scores, CHART) for scores in at_random]) > 0.7


@pytest.mark.parametrize("users", [0, 1, 99])
def test_too_few_users_give_the_untrained_model(users):
    fitted = PictureTaste.fit("cs", CODES[:users], LIKES[:users])
    assert (fitted.vote_trust, fitted.map) == (None, None)


@pytest.mark.parametrize("likes", [np.eye(400), np.ones((400, 3))], ids=["nothing", "everything"])
def test_users_who_share_nothing_or_everything_teach_nothing(likes):
    fitted = PictureTaste.fit("cs", CODES, csr_array(np.float32(likes)))
    assert (fitted.vote_trust, fitted.map) == (0, None)


def test_artists_may_come_and_go_after_the_fit(model):
    before = model.scores(EVEN_NEWCOMER, COMMUNITY)
    grown = model.scores(EVEN_NEWCOMER, Community(numbers([*COMMUNITY.fans, 300]), 400))
    assert np.array_equal(grown[:-1], before)
    assert grown[-1] == pytest.approx(0.75 * (1 - model.vote_trust), abs=1e-6)

    shorter = model.scores(EVEN_NEWCOMER, Community(COMMUNITY.fans[:9], 400))
    assert np.array_equal(shorter, before[:9])

    erased = Community(numbers([0, *COMMUNITY.fans[1:]]), 400)
    assert model.scores(Evidence(picture=EVEN_NEWCOMER.picture), erased)[0] == 0


def test_codes_of_another_descriptor_never_reach_the_map(model):
    scores = model.scores(Evidence(picture=np.full(768, 200, np.uint8)), COMMUNITY)
    assert np.array_equal(scores, CHART)


def test_a_saved_model_scores_the_same(model):
    for original in (model, PictureTaste(), PictureTaste("cs", vote_trust=0.0)):
        file = io.BytesIO()
        np.savez(file, **original.to_arrays())
        loaded = PictureTaste.from_arrays(np.load(io.BytesIO(file.getvalue())))
        assert np.array_equal(
            loaded.scores(EVEN_NEWCOMER, COMMUNITY), original.scores(EVEN_NEWCOMER, COMMUNITY)
        )


def test_a_saved_model_does_not_grow_with_the_users(model, monkeypatch):
    monkeypatch.setattr(picture_taste, "MAX_USERS", 600)
    larger = PictureTaste.fit("cs", *checkerboard(5000))
    shapes = [{name: array.shape for name, array in m.to_arrays().items()} for m in (model, larger)]
    assert shapes[0] == shapes[1]


def test_the_votes_that_are_validated_are_the_votes_that_are_served():
    neighbors = numbers([np.arange(300), np.arange(399, 99, -1)])
    served = [vote_shifts(among(LIKES[row]), CHART) for row in neighbors]
    assert vote_shifts_of_many(neighbors, LIKES, CHART) == pytest.approx(np.array(served), abs=1e-5)


def test_a_held_out_prediction_is_that_of_a_ridge_fitted_without_the_user(monkeypatch):
    monkeypatch.setattr(picture_map, "PENALTIES", np.array([2.0]))
    features, likes = np.float32(CODES[:50, :8]) / 255, LIKES[:50]
    fitted, held_out = picture_map.fit_map(features, likes, seed=0)

    x, y = features[1:] - features[1:].mean(axis=0), likes[1:] @ fitted.directions[0]
    penalty = 2 * features.var(axis=0).sum() * np.eye(8)
    weights = np.linalg.solve(x.T @ x + penalty, x.T @ (y - y.mean()))
    expected = (features[0] - features[1:].mean(axis=0)) @ weights
    assert held_out[0, 0] == pytest.approx(expected, abs=1e-3)
