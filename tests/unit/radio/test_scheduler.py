"""The mix, the passing of time, and what a skip does."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from firstspin.arrays import numbers
from firstspin.catalog import Catalog
from firstspin.models.evidence import Community, Evidence
from firstspin.models.tracks import Repertoire
from firstspin.radio.mix import Shares
from firstspin.radio.rotation import DAY, HOUR, Rules
from firstspin.radio.station import Station
from firstspin.radio.tickets import KEPT_FOR_OPERATORS, MOST_TICKETS, decode, encode
from tests.support.radio import Session, listed_tracks


def session_of(sizes, album_size=0, **more):
    """The lower an artist's number, the more fans."""
    fans = numbers(1 + 2_000 // (np.arange(len(sizes)) + 10))
    return Session(Repertoire.of(listed_tracks(sizes, album_size)), Community(fans, 500), **more)


def regular(plays=10):
    own = numbers(np.arange(40))
    return Evidence(played=own, plays=np.full(40, plays, np.int32), liked=own[: 40 * (plays > 5)])


@pytest.mark.parametrize("plays", [1, 10], ids=["newcomer", "regular"])
@pytest.mark.parametrize("n", [1, 3, 120])
def test_the_mix_holds_however_few_are_asked_for(n, plays):
    catalog = Catalog(city=dict.fromkeys(range(100, 200), "Oslo"))
    session = session_of([8] * 400, evidence=regular(plays), catalog=catalog)
    station = Station(city="Oslo", shares=Shares(familiar=0.5, long_tail=0.1, local=0.2))
    tickets = [ticket for _ in range(120 // n) for ticket in session.next(n, station)]
    slots = Counter(ticket.slot for ticket in tickets)
    assert slots == pytest.approx({"familiar": 48, "new": 36, "long-tail": 12, "local": 24}, abs=1)
    assert all(100 <= ticket.artist < 200 for ticket in tickets if ticket.slot == "local")
    assert len({ticket.artist for ticket in tickets if ticket.slot == "local"}) >= 12
    assert all((t.artist < 40) == (t.slot == "familiar") for t in tickets)


def test_the_mix_holds_for_a_player_that_only_previews_and_reports():
    session, slots = session_of([8] * 400, evidence=regular()), Counter()
    for _ in range(100):
        [ticket] = session.next(remember=False)
        session.now += 200
        session.report(ticket, with_ticket=False)
        slots[ticket.slot] += 1
    assert slots == pytest.approx({"familiar": 50, "new": 45, "long-tail": 5}, abs=2)


def test_a_listen_without_its_ticket_does_not_count_twice():
    session = session_of([9, 9])
    for _ in range(8):
        [ticket] = session.next()
        assert not ticket.relaxed
        session.now += 1
        session.report(ticket, with_ticket=False)
    assert session.next()[0].relaxed == ("artist",)


@pytest.mark.parametrize(
    ("sizes", "album_size", "relaxed"),
    [
        ([4, 4], 4, [()] * 6 + [("album",)] * 2),
        ([5, 5], 0, [()] * 8 + [("artist",)] * 2),
        ([2], 0, [(), ("running",), ("running", "repeat")]),
    ],
)
def test_a_small_catalogue_relaxes_the_rules_in_order(sizes, album_size, relaxed):
    tickets = session_of(sizes, album_size).next(len(relaxed))
    assert [ticket.relaxed for ticket in tickets] == relaxed


@pytest.mark.parametrize("artists", [2, 3, 6, 7, 8, 10, 15])
def test_a_catalogue_that_just_fits_the_rules_is_played_to_its_end(artists):
    heard = session_of([4] * artists).listen(4 * artists)
    assert [ticket.relaxed for ticket, _ in heard] == [()] * 4 * artists


def test_repeats_come_as_late_as_they_can():
    tracks = [ticket.track for ticket in session_of([2, 2, 2]).next(18)]
    assert tracks[:6] == tracks[6:12] == tracks[12:]


def test_a_ticket_that_is_never_reported_lapses():
    session = session_of([1, 1])
    first, _ = session.next(2)
    session.now += 3 * HOUR + 1
    [again] = session.next()
    assert (again.track, again.relaxed) == (first.track, ())
    assert session.next()[0].relaxed == ("repeat",)  # the second's turn came later


def test_the_window_runs_from_when_a_track_was_played():
    session = session_of([1, 1])
    tickets = session.next(2)
    session.now += 2 * HOUR
    for ticket in tickets:
        session.report(ticket)
    session.now += 2 * HOUR
    assert session.next(remember=False)[0].relaxed == ("repeat",)
    session.now += HOUR
    assert session.next()[0].relaxed == ()


def test_a_day_on_air_breaks_no_rule_in_any_three_hours():
    heard = [t for t, _ in session_of([10] * 30, album_size=5).listen(400, seconds=216)]
    assert all(one.artist != following.artist for one, following in pairwise(heard))
    for start in range(len(heard)):
        window = heard[start : start + 50]
        assert len({ticket.track for ticket in window}) == len(window)
        assert max(Counter(ticket.artist for ticket in window).values()) <= 4
        assert max(Counter(ticket.track // 5 for ticket in window).values()) <= 3
    assert len({ticket.track for ticket in heard}) == 300


def test_the_rules_are_the_operators():
    heard = session_of([9] * 30, rules=Rules(per_artist=2, artist_gap=9)).listen(50)
    artists = [ticket.artist for ticket, _ in heard]
    assert max(Counter(artists).values()) == 2
    assert all(
        artist not in artists[place + 1 : place + 10] for place, artist in enumerate(artists)
    )


def test_someone_who_skips_everything_never_hears_a_track_twice():
    heard = session_of([5] * 40).listen(199, skips=lambda _: True, seconds=HOUR / 4)
    assert len({ticket.track for ticket, _ in heard}) == 199


def test_a_favourite_rests_after_a_skip_and_falls_after_two():
    session = session_of([8] * 400, evidence=Evidence(picked=numbers([0, 1])))

    def is_offered():
        return 0 in {ticket.artist for ticket in session.next(10, remember=False)}

    for comes_back in (True, False):
        [ticket] = session.next(station=Station(excluded=numbers(np.arange(1, 400))))
        session.report(ticket, skipped=True)
        assert not is_offered()
        session.now += DAY
        assert is_offered() == comes_back


def test_listeners_of_a_catalogue_with_no_listening_start_in_no_set_order():
    session = session_of([1] * 100)
    session.community = replace(session.community, fans=np.zeros(100, np.int32))
    artists = [ticket.artist for ticket in session.next(20)]
    assert len(set(artists)) == 20
    assert artists != sorted(artists)


def test_stored_tickets_are_bounded():
    session = session_of([1])
    tickets = session.next(60) * 20
    assert decode(encode(tickets, session.now)) == tickets[-MOST_TICKETS:]
    assert decode(encode(tickets, session.now + DAY)) == tickets[-KEPT_FOR_OPERATORS:]
