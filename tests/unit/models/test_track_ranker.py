from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstspin.arrays import numbers
from firstspin.listen_log import NO_TRACK, How
from firstspin.models.evidence import Evidence
from firstspin.models.tracks import TrackRanker, Wanted, Why
from firstspin.models.tracks.heard import Heard
from firstspin.models.tracks.history import WINDOW
from firstspin.tracks import TrackFlag
from tests.support.logs import DAY, NOW, TRACKS_EACH, evidence_of, facts_of, log_of

ARTISTS = 60
CHART = np.linspace(1, 0.5, ARTISTS, dtype=np.float32)


def walk(draws, rows):
    """A listener of one of three scenes, who mostly goes on to the track seven further on."""
    first, size = draws.integers(3) * 200, 200
    steps = np.where(draws.random(rows) < 0.8, 7, draws.integers(size, size=rows))
    log = log_of(first + np.cumsum(steps) % size, how=draws.random(rows) < 0.1)
    log["time"] -= DAY * (np.arange(rows)[::-1] // 15)
    return log


@pytest.fixture(scope="module")
def fitted():
    draws = np.random.default_rng(0)
    return TrackRanker.fit([walk(draws, 300) for _ in range(40)], facts_of(ARTISTS))


@pytest.fixture(scope="module", params=["unfitted", "fitted"])
def ranker(request):
    return request.getfixturevalue("fitted") if request.param == "fitted" else TrackRanker()


def rank(ranker, evidence, facts=None, scores=CHART, **wanted):
    repertoire = ranker.repertoire(facts_of(ARTISTS) if facts is None else facts)
    return ranker.rank(evidence, scores, repertoire, NOW, Wanted(**wanted))


def score_of(ranked, track):
    return ranked.scores[ranked.tracks == track].sum()


def test_a_picture_alone_gives_tracks_of_its_artists(ranker):
    scores = np.where(np.isin(np.arange(ARTISTS), [41, 42, 43]), 1, 0.01).astype(np.float32)
    best = rank(ranker, Evidence(), scores=scores)[:3]
    assert set(best.artists) == {41, 42, 43}
    assert set(best.why) == {Why.ARTIST_MODEL}


def test_totals_alone_give_tracks_of_the_listeners_artists(ranker):
    totals = Evidence(numbers([50, 51]), numbers([900, 700]), numbers([50, 51]))
    best = rank(ranker, totals)[:2]
    assert set(best.artists) == {50, 51}
    assert best.known.all()
    assert not best.heard.any()


def test_listens_that_name_no_track_count_as_totals(ranker):
    log = log_of([500] * 9)
    log["track"] = NO_TRACK
    ranked = rank(ranker, evidence_of(log))
    assert ranked.artists[0] == 50
    assert (ranked.tracks >= 0).all()


def test_before_any_fit_it_knows_what_the_listener_played_next_last_time():
    playlist = [15, 230, 47, 391, 88, 502]
    others = log_of(np.arange(100, 200), end=NOW - 2 * DAY)
    evidence = evidence_of(log_of(playlist, end=NOW - 5 * DAY), others, log_of([15, 230], end=NOW))
    best = rank(TrackRanker(), evidence)[:3]
    assert best.tracks.tolist() == [47, 391, 88]
    assert set(best.why) == {Why.OWN_TRACK}


def test_a_fit_learns_what_follows_what_for_others(fitted):
    assert fitted.next
    assert fitted.unheard
    best = rank(fitted, evidence_of(log_of([207, 214, 221, 228, 235], end=NOW)))[:3]
    assert set(best.tracks) == {242, 249, 256}
    assert set(best.why) == {Why.FOLLOWS}
    assert set(best.because) <= {207, 214, 221, 228, 235}


def test_a_skip_steers_away_from_the_track_and_its_artist(ranker):
    before = log_of([11, 21, 31, 12, 22, 32] * 2, end=NOW - 3 * DAY)
    plain, skipped = (
        rank(ranker, evidence_of(before, log_of(last, How.SKIPPED))) for last in ([], [21, 23, 24])
    )
    for track, rival in (21, 31), (22, 32):
        odds = [score_of(each, track) / score_of(each, rival) for each in (plain, skipped)]
        assert odds[1] < odds[0]


def test_a_thumb_up_raises_a_track(ranker):
    log = log_of([11, 21, 31])
    plain, thumbed = (rank(ranker, evidence_of(log, thumbs_up=up)) for up in ([], [11, 599]))
    assert score_of(thumbed, 11) > 1.5 * score_of(plain, 11)
    assert thumbed.why[thumbed.tracks == 599] == Why.THUMBED_UP


def test_the_radios_own_choices_never_drown_the_picks(ranker):
    def picks_in_the_lead(how):
        log = log_of(np.random.default_rng(0).integers(300, size=2_000), how)
        ranked = rank(ranker, evidence_of(log, picked=[55, 56, 57]))
        return set(ranked.one_per_artist()[:8].artists) & {55, 56, 57}

    assert picks_in_the_lead(How.BY_RADIO) == {55, 56, 57}
    assert picks_in_the_lead(How(0)) == set()  # as many plays of their own choosing do


def test_a_private_title_reaches_only_its_own_listener_however_long_ago(ranker):
    facts = facts_of(ARTISTS)
    facts["flags"][214] = 0
    later = log_of(np.resize([200, 207, 211], WINDOW + 1))
    own = evidence_of(log_of([214], end=NOW - 99 * DAY), later)
    assert 214 in rank(ranker, own, facts, n=600).tracks
    assert 214 not in rank(ranker, own, facts_of(ARTISTS), n=600, unheard=True).tracks
    assert 214 not in rank(ranker, evidence_of(later), facts, n=600).tracks


@pytest.mark.parametrize("unheard", [False, True])
@pytest.mark.parametrize("later_rows", [0, 100, WINDOW, WINDOW + 50])
def test_a_kept_summary_of_the_log_changes_no_answer(ranker, later_rows, unheard):
    draws = np.random.default_rng(2)
    log = log_of(np.r_[draws.integers(400, size=500), draws.integers(200, 450, size=WINDOW)])
    log["track"][::40] = NO_TRACK
    evidence, repertoire = evidence_of(log), ranker.repertoire(facts_of(ARTISTS))
    known = evidence, CHART, repertoire, NOW, Wanted(unheard=unheard)
    plain, helped = ranker.rank(*known), ranker.rank(*known, Heard.of(log[: len(log) - later_rows]))
    np.testing.assert_array_equal(helped.tracks, plain.tracks)
    np.testing.assert_array_equal(helped.scores, plain.scores)
    np.testing.assert_array_equal(plain.heard, np.isin(plain.tracks, log["track"]))


def test_tracks_and_artists_newer_than_the_fit_are_served(fitted):
    scores = np.r_[CHART, CHART[:10]]
    ranked = rank(fitted, evidence_of(log_of([651, 652, 653])), facts_of(ARTISTS + 10), scores)
    assert 65 in ranked.artists[:10]
    assert {651, 654} <= set(ranked.tracks)


def test_featured_artists_have_candidates_however_little_they_suit(ranker):
    draws = np.random.default_rng(1)
    scores = np.r_[CHART, np.zeros(10, np.float32)]
    evidence = evidence_of(walk(draws, 500))
    ranked = rank(ranker, evidence, facts_of(ARTISTS + 10), scores, featured=numbers([69]))
    assert 69 in ranked.artists


some_tracks = st.lists(st.integers(0, ARTISTS * TRACKS_EACH - 1), max_size=30)


@given(
    st.integers(0, 99),
    st.tuples(some_tracks, some_tracks, some_tracks, some_tracks, some_tracks),
    st.tuples(st.booleans(), st.booleans()),
    st.sampled_from([0.02, 0.3, 1.0]),
    st.sampled_from([1, 10, 1000]),
)
def test_it_gives_what_may_be_served_and_nothing_else(ranker, seed, lists, flags, share, n):
    draws = np.random.default_rng(seed)
    (old, fresh, up, down, without), (unheard, explicit) = lists, flags
    facts = facts_of(ARTISTS, draws.choice([0, 1, 1, 2, 5, 9, 18], ARTISTS * TRACKS_EACH))
    mask, disliked = draws.random(ARTISTS) < share, draws.choice(ARTISTS, 3)
    logs = log_of(old, draws.integers(4, size=len(old))), log_of(fresh, end=NOW)
    evidence = evidence_of(*logs, thumbs_up=up, thumbs_down=down, disliked=disliked)

    def may_be_served(track):
        flag, artist = TrackFlag(int(facts["flags"][track])), track // TRACKS_EACH
        return (
            (flag & (TrackFlag.LISTED | TrackFlag.PUBLIC) or track in old + up)
            and not flag & (TrackFlag.UNPLAYABLE | TrackFlag.WITHDRAWN)
            and (explicit or not flag & TrackFlag.EXPLICIT)
            and track not in fresh + down + without + old * unheard
            and mask[artist]
            and artist not in disliked
        )

    servable = set(filter(may_be_served, range(len(facts))))
    wanted = {"n": n, "artists": mask, "unheard": unheard, "explicit": explicit}
    ranked = rank(ranker, evidence, facts, without=numbers(without), **wanted)
    assert set(ranked.tracks) <= servable
    assert len(set(ranked.tracks)) == len(ranked) >= min(n, len(servable))
    assert (ranked.scores > 0).all()
    assert (np.diff(ranked.scores) <= 0).all()


def test_an_empty_radio_gives_an_empty_list():
    for ranker in TrackRanker(), TrackRanker.fit([], facts_of(0)):
        assert not len(rank(ranker, Evidence(), facts_of(0), CHART[:0]))


def test_a_model_holds_nothing_that_only_one_listener_did():
    loner = log_of([590, 591, 1, 31] * 50)
    model = TrackRanker.fit([log_of([1, 2] + [31] * 30), log_of([1, 2]), loner], facts_of(ARTISTS))
    assert set(model.tracks.items[1:]) == {1, 2, 31}
    assert set(model.artists.items[1:]) == {0, 3}
    after_2 = np.zeros(600, np.float32)
    model.tracks.links.spread(model.tracks.rows(numbers([2])), np.ones(1, np.float32), 1, after_2)
    assert np.flatnonzero(after_2).tolist() == [1]
    assert not {590, 591} & set(model.tracks.links.targets)


def test_a_stored_model_ranks_as_it_did(ranker):
    evidence = evidence_of(walk(np.random.default_rng(5), 100))
    again = TrackRanker.from_arrays(ranker.to_arrays())
    np.testing.assert_array_equal(rank(again, evidence).scores, rank(ranker, evidence).scores)


def test_the_facts_overrule_an_index_that_is_older(ranker):
    repertoire = ranker.repertoire(facts_of(ARTISTS))
    withdrawn = replace(repertoire, facts=facts_of(ARTISTS, TrackFlag.LISTED | TrackFlag.WITHDRAWN))
    assert not len(ranker.rank(evidence_of(log_of([1, 2])), CHART, withdrawn, NOW))
