import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import block_diag, csr_array

from firstspin.arrays import Ragged, numbers
from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.artists.taste import MOST_DISLIKED, MOST_FAVOURED
from firstspin.models.evidence import Community, Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.ranking import top

JAZZ, METAL, POP = range(20), range(20, 40), range(40, 60)
UNPLAYED_JAZZ, UNPLAYED_METAL, UNTAGGED = 60, 61, 62
ARTISTS = 63


def scenes(users=(60, 60, 150)):
    """Listeners of three scenes, who each like about half of their own. Pop tops the chart."""
    scene = np.repeat(range(3), users)
    draws = np.random.default_rng(0).random((len(scene), 60))
    who, what = np.nonzero((scene[:, None] == np.arange(60) // 20) & (draws < 0.5))
    tags = Ragged.of([*([artist // 20] for artist in range(60)), [0], [1], []])
    return Interactions.from_numbers(who, what, [30] * len(who), (len(scene), ARTISTS), tags)


TABLE = scenes()
COMMUNITY = TABLE.community


@pytest.fixture(scope="module")
def hybrid():
    return Hybrid.fit(TABLE)


def listener(plays=None, **kinds):
    plays = plays or {}
    kinds = {kind: numbers(artists) for kind, artists in kinds.items()}
    return Evidence(numbers(list(plays)), numbers(list(plays.values())), **kinds)


def with_peers(evidence):
    rows = (TABLE.liked_by(user) for user in range(TABLE.shape[0]))
    own = evidence.taste.artists
    return replace(evidence, peer_likes=Ragged.of(row for row in rows if np.isin(row, own).any()))


def best(model, evidence, n=10, community=COMMUNITY):
    allowed = ~np.isin(np.arange(len(community.fans)), [*evidence.liked, *evidence.disliked])
    return top(model.scores(evidence, community), community.fans, n, allowed).tolist()


def lean(model, evidence):
    """How much more of the score goes to jazz than to metal."""
    scores = model.scores(evidence, COMMUNITY)
    return scores[JAZZ[5:]].mean() - scores[METAL[5:]].mean()


def test_without_evidence_it_is_the_chart(hybrid):
    for model in hybrid, Hybrid():
        assert best(model, Evidence()) == np.argsort(-COMMUNITY.fans, kind="stable")[:10].tolist()


@pytest.mark.parametrize("kind", [{"liked": [0]}, {"picked": [0]}, {"plays": {0: 2}}], ids=str)
def test_any_sign_of_one_artist_brings_their_scene_trained_or_not(hybrid, kind):
    assert set(best(hybrid, listener(**kind))) <= set(JAZZ)
    assert set(best(Hybrid(), with_peers(listener(**kind)))) <= set(JAZZ)


def test_more_plays_count_for_more(hybrid):
    leans = [lean(hybrid, listener({0: plays}, liked=[20])) for plays in (1, 3, 5)]
    leans += [lean(hybrid, listener({0: n, 20: 9}, liked=[0, 20])) for n in (9, 90, 900)]
    assert leans == sorted(set(leans))


def test_someone_who_plays_everything_more_gets_the_same_scores(hybrid):
    light, heavy = (listener({0: 6 * k, 20: 60 * k}, liked=[0, 20]) for k in (1, 1000))
    assert hybrid.scores(heavy, COMMUNITY) == pytest.approx(hybrid.scores(light, COMMUNITY), 1e-3)


def test_a_dislike_sinks_its_scene_without_ruling_it_out(hybrid):
    evidence = listener(disliked=[40])
    for model, known in (hybrid, evidence), (Hybrid(), with_peers(evidence)):
        scores, chart = model.scores(known, COMMUNITY), COMMUNITY.fans
        kept = scores[41:60] / chart[41:60] / (scores[JAZZ] / chart[JAZZ]).mean()
        assert 0 < kept.min() < kept.max() < 0.6


def test_many_dislikes_within_a_scene_do_not_cancel_a_like_of_it(hybrid):
    assert set(best(hybrid, listener(liked=[0], disliked=range(1, 13)), n=7)) <= set(JAZZ)


def test_a_dislike_overrules_a_like(hybrid):
    both, only = listener({40: 99}, liked=[40], disliked=[40]), listener(disliked=[40])
    assert best(hybrid, both) == best(hybrid, only)


def test_the_picture_leads_until_likes_say_otherwise(hybrid):
    picture = Evidence(neighbor_likes=Ragged.of([METAL] * 250))
    assert set(best(hybrid, picture)) <= set(METAL)
    assert set(best(hybrid, replace(picture, liked=numbers([0, 1])))) <= set(JAZZ)
    torn = listener(liked=[0, 20])
    assert lean(hybrid, replace(picture, liked=torn.liked)) < lean(hybrid, torn)


def test_an_artist_gains_nothing_from_the_listeners_own_plays(hybrid):
    evidence = listener({0: 5})
    for model, known in (hybrid, evidence), (Hybrid(), with_peers(evidence)):
        scores = model.scores(known, COMMUNITY)
        assert scores[0] < scores[JAZZ[1:]].min()


def test_an_unplayed_artist_scores_only_through_a_shared_tag(hybrid):
    scores = hybrid.scores(listener(liked=[0]), COMMUNITY)
    assert scores[UNPLAYED_JAZZ] > 0
    assert scores[UNPLAYED_METAL] == scores[UNTAGGED] == 0


def test_a_like_of_an_unplayed_artist_leads_on_through_its_tags(hybrid):
    assert set(best(hybrid, listener(liked=[UNPLAYED_METAL]))) <= set(METAL)


@pytest.mark.parametrize("crowd", [3, 12, 60])
def test_a_tiny_scene_is_not_lost_beside_a_larger_one(crowd):
    plays = block_diag([np.full((3, 2), 9), np.full((crowd, 3), 9)], "csr", np.int32)
    table, fan = Interactions(csr_array(plays)), listener(liked=[0])
    model = Hybrid.fit(table)
    assert best(model, fan, 1, table.community) == [1]
    assert model.reasons(fan, numbers([1, 2])) == [[0], []]


def test_tags_alone_can_be_fitted():
    table = Interactions.from_numbers([], [], [], (0, 4), Ragged.of([[0], [0], [1], [1]]))
    scores = Hybrid.fit(table).scores(listener(liked=[0]), table.community)
    assert (scores > 0).tolist() == [False, True, False, False]


def test_an_empty_table_fits_to_the_untrained_model():
    assert Hybrid.fit(Interactions.from_numbers([], [], [])).trained is None


def test_peers_are_wanted_only_where_the_fit_knows_none_of_the_artists(hybrid):
    assert Hybrid().wants_peers(listener(liked=[0]))
    assert hybrid.wants_peers(listener(liked=[UNTAGGED, 500], disliked=[0]))
    assert not hybrid.wants_peers(listener({0: 1}, liked=[500]))


def test_artists_newer_than_the_fit_are_reached_through_peers(hybrid):
    grown = Community(numbers([*COMMUNITY.fans, 2, 2]), COMMUNITY.listeners + 2)
    evidence = replace(listener(liked=[63]), peer_likes=Ragged.of([[63, 64]] * 2))
    assert best(hybrid, evidence, 1, grown) == [64]
    assert hybrid.reasons(evidence, numbers([64]))[0] == [63]


def test_reasons_name_the_listeners_artists_from_the_items_own_scene(hybrid):
    evidence = listener(liked=[0, 1, 2, 20], disliked=[21])
    for model, known in (hybrid, evidence), (Hybrid(), with_peers(evidence)):
        jazz, metal, pop, itself = model.reasons(known, numbers([7, 27, 47, 20]))
        assert len(jazz) == 2
        assert set(jazz) < {0, 1, 2}
        assert (metal, pop, itself) == ([20], [], [])


def test_similar_artists_are_of_the_same_scene_and_not_the_chart(hybrid):
    assert set(np.flatnonzero(hybrid.similar(3, COMMUNITY))) == {*JAZZ, UNPLAYED_JAZZ} - {3}
    peers = with_peers(listener(liked=[3])).peer_likes
    assert set(np.flatnonzero(Hybrid().similar(3, COMMUNITY, peers))) == set(JAZZ) - {3}
    assert not hybrid.similar(500, COMMUNITY).any()


@pytest.mark.parametrize(("likes", "counts"), [(9, True), (10, False)])
def test_the_picture_counts_until_ten_likes(hybrid, likes, counts):
    plain = listener(liked=range(likes))
    pictured = replace(plain, neighbor_likes=Ragged.of([[25]] * 250))
    gain = hybrid.scores(pictured, COMMUNITY)[25] - hybrid.scores(plain, COMMUNITY)[25]
    assert (gain > 0) == counts


def test_a_saved_model_scores_the_same(hybrid):
    evidence = listener({5: 2}, liked=[0, 41])
    for model in hybrid, Hybrid():
        np.savez(file := io.BytesIO(), **model.to_arrays())
        loaded = Hybrid.from_arrays(np.load(io.BytesIO(file.getvalue()), allow_pickle=False))
        assert np.array_equal(loaded.scores(evidence, COMMUNITY), model.scores(evidence, COMMUNITY))


def test_a_saved_model_does_not_grow_with_the_users(hybrid):
    def shapes(model):
        arrays = model.to_arrays()  # the kinds of listener grow, up to a fixed number
        return {name: arrays[name].shape for name in arrays if not name.startswith("tastes.")}

    assert shapes(Hybrid.fit(scenes(users=(600, 600, 1500)))) == shapes(hybrid)


def test_of_thousands_of_artists_the_most_played_and_some_dislikes_are_kept():
    plays = {artist: 6 + artist for artist in range(3_000)}
    taste = listener(plays, liked=list(plays), disliked=range(3_000, 4_000)).taste
    assert taste.artists[taste.weights > 0].tolist() == list(range(3_000 - MOST_FAVOURED, 3_000))
    assert len(taste.artists) == MOST_FAVOURED + MOST_DISLIKED


SOME = st.lists(st.integers(0, 80), max_size=6)


@given(
    plays=st.dictionaries(st.integers(0, 80), st.integers(0, 10**9), max_size=6),
    kinds=st.fixed_dictionaries({"liked": SOME, "picked": SOME, "disliked": SOME}),
    peers=st.lists(SOME, max_size=3),
    artists=st.sampled_from([0, 30, ARTISTS, 70]),
)
def test_any_evidence_gives_sound_scores_for_any_size_of_chart(
    hybrid, plays, kinds, peers, artists
):
    community = Community(np.resize(COMMUNITY.fans, artists), COMMUNITY.listeners)
    evidence = replace(listener(plays, **kinds), peer_likes=Ragged.of(peers))
    for model in hybrid, Hybrid():
        scores = model.scores(evidence, community)
        assert (scores.shape, scores.dtype) == ((artists,), np.float32)
        assert np.isfinite(scores).all()
        assert np.where(community.fans > 0, scores > 0, scores >= 0).all()
        favoured = {*plays, *kinds["liked"], *kinds["picked"]} - {*kinds["disliked"]}
        for own in model.reasons(evidence, top(scores, community.fans, 5)):
            assert len(own) <= 2
            assert set(own) <= favoured
