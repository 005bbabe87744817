from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from firstspin.arrays import numbers
from firstspin.errors import InputError
from firstspin.evaluation.intervals import gain
from firstspin.evaluation.pictures import study as picture_study
from firstspin.evaluation.pictures.avatars import Avatars
from firstspin.evaluation.pictures.groups import evaluate_groups
from firstspin.evaluation.pictures.precision import evaluate_picture
from firstspin.evaluation.pictures.sweep import hits_by_k
from firstspin.models.interactions import Interactions, Vocabulary
from firstspin.pictures import DESCRIPTOR_NAMES, decode, descriptor, picture_files
from firstspin.pictures.color_structure import ColorStructure
from firstspin.readers import playcounts, read, read_groups
from firstspin.simulation import SimulatedCommunity


def table_of(**liked):
    plays = [[6 * (artist in artists) for artist in range(12)] for artists in liked.values()]
    return Interactions(csr_array(numbers(plays)), users=Vocabulary(liked))


def avatars_at(**levels):
    return Avatars(descriptor("cs"), {u: np.full(256, at, np.uint8) for u, at in levels.items()})


@given(
    st.lists(st.sets(st.integers(0, 11), min_size=1), min_size=2, max_size=9), st.integers(1, 14)
)
def test_the_sweep_equals_ranking_afresh_at_every_k(liked, n):
    users = numbers(range(len(liked)))
    neighbors = numbers([np.roll(users, -user)[1:] for user in users])
    likes = table_of(**{str(user): artists for user, artists in enumerate(liked)}).likes

    swept = hits_by_k(likes, users, neighbors, n)

    for user, k in np.ndindex(swept.shape):
        fans = Counter(artist for other in neighbors[user] for artist in liked[other])
        votes = Counter(artist for other in neighbors[user, :k] for artist in liked[other])
        served = sorted(fans, key=lambda artist: (-votes[artist], -fans[artist], artist))[:n]
        assert swept[user, k] == len(liked[user].intersection(served))


def test_no_method_is_shown_the_likes_that_it_is_scored_on():
    study = evaluate_picture(table_of(a={0}, b={1}, c={2}), avatars_at(a=0, b=1, c=9))
    assert not any(results.any() for results in study.results.values())


def test_users_without_an_avatar_count_in_the_chart_and_dormant_ones_nowhere():
    table = table_of(a={0}, b={0}, c={1}, d={1}, e={1}, dormant=set())
    result = evaluate_picture(table, avatars_at(a=0, b=9, dormant=1), k=1, n=1).as_json()

    assert (result["users"], result["scored_users"]) == (5, 2)
    assert result["share_without_usable_avatar"] == pytest.approx(0.6)
    assert [result["precision"][method] for method in ("picture", "popular", "random")] == [
        1,
        0,
        0.5,
    ]


def test_a_large_community_is_sampled_and_everyone_still_votes(monkeypatch):
    monkeypatch.setattr(picture_study, "MAX_SCORED", 2)
    table = table_of(a={0}, b={0}, c={1}, d={1}, e={2}, f={2})
    study = evaluate_picture(table, avatars_at(a=0, b=1, c=10, d=11, e=20, f=21), k=1, n=1)
    assert study.results["picture"].tolist() == [1, 1]


def test_groups_are_guessed_by_the_others_at_every_k():
    groups = {"a": "pop", "b": "pop", "c": "soul", "d": "soul", "e": "soul", "faceless": "folk"}
    result = evaluate_groups(groups, avatars_at(a=0, b=1, c=10, d=11, e=12), k=3).as_json()

    assert result["picture_by_k"] == [1, 1, 0.6, 0.6]
    assert [result["accuracy"][method] for method in ("picture", "largest", "random")] == [
        0.6,
        0.6,
        0.5,
    ]


@pytest.mark.parametrize("name", sorted({*DESCRIPTOR_NAMES} - {"dinov2", "siglip", "sift"}))
def test_any_descriptor_can_be_evaluated(name):
    community, described_by = SimulatedCommunity.generate(150, picture_signal=1), descriptor(name)
    codes = described_by.describe_many([decode(community.avatar(user)) for user in range(150)])
    groups = dict(community.groups.iter_rows())
    study = evaluate_groups(groups, Avatars(described_by, dict(zip(groups, codes, strict=True))), 5)
    assert [point.k for point in study.curve][-2:] == [100, 149]
    if name != "eh":  # a simulated avatar shows its group by colour alone
        assert study.gain(study.results["learned"]).low > 0


def test_a_descriptor_learns_from_no_user_whom_it_scores():
    class Telling(ColorStructure):
        def encode(self, measures, training, seed):
            """Every code says whether its picture was learned from."""
            return np.isin(np.arange(len(measures)), training)[:, None] * np.ones_like(measures)

    users = [str(user) for user in range(30)]
    avatars = Avatars(Telling(), dict.fromkeys(users, np.zeros(256, np.uint8)))
    panel = picture_study.Panel.draw(avatars, users, k=2, seed=0)
    assert sorted(place for fold in panel.folds for place in fold.places) == list(range(30))
    for fold in panel.folds:
        held_out = panel.scored[fold.places]
        assert np.flatnonzero(fold.codes[:, 0] == 0).tolist() == sorted(held_out)
        assert np.isin(panel.neighbors[fold.places, :2], held_out).all()


def test_one_group_is_refused():
    with pytest.raises(InputError, match="one group"):
        evaluate_groups({"a": "pop", "b": "pop", "c": "soul"}, avatars_at(a=0, b=1))


@pytest.fixture(scope="module")
def fans(data):
    return Interactions.from_frame(playcounts(read(data / "fans/playcounts.tsv")))


@pytest.fixture(scope="module")
def genres(data):
    return read_groups(data / "genres/groups.csv")


@pytest.fixture(scope="module", params=["cs", pytest.param("dinov2", marks=pytest.mark.vision)])
def described_by(request):
    return descriptor(request.param)


@pytest.fixture(scope="module")
def fan_avatars(data, described_by):
    return Avatars.load(picture_files(data / "fans/avatars"), described_by)


@pytest.fixture(scope="module")
def genre_avatars(data, described_by):
    return Avatars.load(picture_files(data / "genres/avatars"), described_by)


def test_the_learned_model_beats_the_chart_and_the_vote(fans, fan_avatars, described_by):
    study = evaluate_picture(fans, fan_avatars)
    learned = study.gain(study.results["learned"])
    assert learned.low > 0
    assert learned.value > study.gain(study.results["picture"]).value
    assert learned.value >= {"cs": 0.03, "dinov2": 0.11}[described_by.name]


def test_the_learned_model_beats_the_vote_on_groups(genres, genre_avatars, described_by):
    accuracy = evaluate_groups(genres, genre_avatars, k=281).as_json()["accuracy"]
    assert accuracy["learned"] > accuracy["picture"]
    assert accuracy["learned"] >= {"cs": 0.467, "dinov2": 0.58}[described_by.name]


@pytest.mark.vision
def test_siglip_tells_genres_apart_from_a_few_hundred_faces(data, genres):
    files = dict(sorted(picture_files(data / "genres/avatars").items())[:300])
    study = evaluate_groups(genres, Avatars.load(files, descriptor("siglip")), k=25)
    assert study.as_json()["accuracy"]["learned"] >= 0.6


def test_shuffled_avatars_give_no_gain_and_the_served_list_loses_nothing(fans, fan_avatars):
    gains = evaluate_picture(fans, fan_avatars.shuffled(seed=0)).as_json()["gain"]
    assert all(estimate.low <= 0 for estimate in gains.values())
    assert gains["picture"].high < 0
    assert gains["learned"].high >= 0
    assert gains["untrained"].high >= 0


def test_shuffled_avatars_give_no_group_away(genres, genre_avatars):
    gains = evaluate_groups(genres, genre_avatars.shuffled(seed=0)).as_json()["gain"]
    assert all(estimate.low <= 0 for estimate in gains.values())


def test_communities_of_50_are_served_no_worse_than_the_chart(fans, fan_avatars):
    communities = np.random.default_rng(0).permutation(fans.shape[0])[:500].reshape(-1, 50)
    studies = [evaluate_picture(fans.of_users(users), fan_avatars) for users in communities]
    pooled = {m: np.concatenate([s.results[m] for s in studies]) for m in studies[0].results}
    for served in ("learned", "untrained"):
        estimate = gain(pooled[served], pooled["popular"])
        assert estimate.high >= 0
        assert estimate.value > -0.02
