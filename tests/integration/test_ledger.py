import asyncio
import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstspin.listens import Listen, Total
from firstspin.preferences import fold, is_liked
from firstspin.store.listeners.ledger import Entries, Ledger
from firstspin.store.listeners.reading import Listeners
from firstspin.store.listeners.users import Users
from firstspin.store.transport.positions import Position, PositionMovedError, Positions

NOW = 1_700_000_000


async def apply(database, *reports, origin="request", at=NOW, live=True, position=None):
    entries = Entries()
    for offset, report in enumerate(reports):
        entries.add([report], origin, offset, at, live)
    return await Ledger(database).apply(entries, position)


async def state(database, user="ann", listeners=None):
    """Playcounts and likes, by name."""
    listeners = listeners or Listeners(database)
    own = (await listeners.read(user)).evidence
    artists = await listeners.artist_names.of(own.played.tolist())
    plays = {artists[a].name: n for a, n in zip(own.played.tolist(), own.plays, strict=True)}
    return plays, {artists[artist].name for artist in own.liked.tolist()}


def plays(times, artist="Air", user="ann"):
    return [Listen(user, artist, listened_at=time) for time in times]


async def test_the_fifth_play_is_no_like_and_the_sixth_is(database):
    await apply(database, *plays(range(5)))
    assert await state(database) == ({"Air": 5}, set())
    await apply(database, *plays([5]))
    assert await state(database) == ({"Air": 6}, {"Air"})


async def test_an_id_identifies_a_listen_within_its_user_whatever_else_changes(database):
    await apply(database, Listen("ann", "Air", id="7"), Listen("bob", "Air", id="7"))
    outcome = await apply(database, Listen("ann", "Moby", id=7, listened_at=5), origin="other")
    assert outcome.repeated == 1
    assert (await state(database))[0] == (await state(database, "bob"))[0] == {"Air": 1}


async def test_two_tracks_in_one_second_are_two_listens(database):
    await apply(database, *(Listen("ann", "Air", track=t, listened_at=9) for t in "ABa"))
    assert (await state(database))[0] == {"Air": 2}


async def test_bare_listens_are_told_apart_by_where_they_came_from(database):
    for origin in ("first", "first", "second"):
        await apply(database, *[Listen("ann", "Air")] * 3, origin=origin)
    assert await state(database) == ({"Air": 6}, {"Air"})


async def test_a_heavy_listener_is_counted_once_and_stored_compactly(database):
    listens = plays(range(NOW - 20_000, NOW))
    for _ in range(2):
        for start in range(0, len(listens), 1_500):
            await apply(database, *listens[start : start + 1_500], live=False)
    assert (await state(database))[0] == {"Air": 20_000}
    shards = [key async for key in database.redis.scan_iter("fs:m:*")]
    assert {await database.command("OBJECT", "ENCODING", key) for key in shards} == {b"intset"}
    await apply(database, Total("ann", "Air", 50, as_of=NOW - 12_346))
    assert (await state(database))[0] == {"Air": 50 + 12_345}


async def test_a_listen_in_the_same_second_falls_on_the_side_it_arrived_on(database):
    await apply(database, Listen("ann", "Air"), origin="a", at=NOW + 0.1)
    await apply(database, Total("ann", "Air", 4), origin="b", at=NOW + 0.2)
    await apply(database, Listen("ann", "Air"), origin="c", at=NOW + 0.3)
    assert (await state(database))[0] == {"Air": 5}


async def test_rows_of_one_import_add_up_and_an_old_import_never_returns(database):
    rows = [Total("ann", "AIR", 4), Total("ann", " air", 4)]
    await apply(database, *rows, origin="january")
    assert await state(database) == ({"AIR": 8}, {"AIR"})
    await apply(database, Total("ann", "Air", 2), origin="february", at=NOW + 10)
    await apply(database, *rows, origin="january", at=NOW + 20)
    assert await state(database) == ({"AIR": 2}, set())


async def test_ids_tell_namesakes_apart_and_join_spellings(database):
    await apply(
        database,
        Listen("ann", "Nirvana"),
        Listen("ann", "Nirvana", artist_id="us"),
        Listen("ann", "Nirvana (US)", artist_id="us"),
        Listen("ann", "Nirvana", artist_id="uk"),
    )
    listeners = Listeners(database)
    assert (await listeners.read("ann")).evidence.plays.tolist() == [3, 1]
    assert await listeners.artist_names.of([0, 1]) == {0: ("Nirvana", "us"), 1: ("Nirvana", "uk")}


async def test_counts_the_position_and_the_event_commit_together(database):
    positions = Positions(database)
    await positions.open("listening", "0")
    with pytest.raises(PositionMovedError):
        await apply(database, *plays(range(6)), position=Position("listening", "5", "9"))
    assert await state(database) == ({}, set())

    await apply(database, *plays(range(6)), position=Position("listening", "0", "6"))
    assert await positions.open("listening", "") == "6"
    [(_, fields)] = await database.redis.xrange("fs:topic:preferences-changed")
    event = json.loads(fields[b"v"])
    assert (event["first_plays"], event["likes"]) == ([[1, 0, 0]], [[1, 0, 5]])


async def test_a_backfill_announces_nothing(database):
    await apply(database, *plays(range(6)), live=False)
    assert await database.redis.xlen("fs:topic:preferences-changed") == 0


async def test_what_was_on_its_way_cannot_bring_an_erased_user_back(database):
    await apply(database, *plays(range(6)))
    await Users(database).erase("ann", NOW + 10)
    await apply(database, Listen("ann", "Air"), origin="in flight", at=NOW + 5)
    await apply(database, *plays(range(6)), at=NOW + 20)
    listener = await Listeners(database).read("ann")
    assert (listener.number, listener.situation.community.fans.tolist()) == (None, [0])

    await apply(database, Listen("ann", "Moby"), origin="new", at=NOW + 30)
    await apply(database, Listen("ann", "Air"), origin="still in flight", at=NOW + 5)
    await apply(database, *plays(range(6)), at=NOW + 40)
    assert (await state(database))[0] == {"Moby": 1}


async def test_a_reader_that_fell_far_behind_still_has_exact_fans(database):
    listeners = Listeners(database)
    for users in (range(3), range(3, 30), range(30, 500)):
        for user in users:
            await apply(database, Total(f"u{user}", f"a{user % 3}", 6))
        community = (await listeners.read("nobody")).situation.community
        assert community.listeners == community.fans.sum() == users.stop


USERS, ARTISTS = st.sampled_from(["ann", "bob"]), st.sampled_from(["Air", "AIR ", "311"])
LISTENS = st.builds(Listen, USERS, ARTISTS, listened_at=st.integers(0, 30))
TOTALS = st.builds(Total, USERS, ARTISTS, st.integers(0, 9), as_of=st.integers(0, 30))


def expected_plays(reports, user):
    own = [report for report in reports if report.user == user]
    totals = sorted((r for r in own if isinstance(r, Total)), key=lambda total: total.as_of)
    latest = {fold(total.artist): total for total in totals}
    counts = Counter({artist: total.plays for artist, total in latest.items()})
    for artist, time in {(fold(r.artist), r.listened_at) for r in own if isinstance(r, Listen)}:
        counts[artist] += artist not in latest or time > latest[artist].as_of
    return +counts


async def test_the_script_follows_the_rules_in_any_order(database):
    async def check(reports):
        await database.redis.flushall()
        listeners = Listeners(database)
        for number, report in enumerate(reports):
            await apply(database, report, origin=str(number))
            await listeners.read("ann")
        fans = Counter()
        for user in ("ann", "bob"):
            counts, liked = await state(database, user, listeners)
            expected = expected_plays(reports, user)
            assert {fold(artist): count for artist, count in counts.items()} == expected
            assert set(map(fold, liked)) == {a for a, n in expected.items() if is_liked(n)}
            fans.update(liked)
        community = (await listeners.read("ann")).situation.community
        assert sorted(filter(None, community.fans)) == sorted(fans.values())

    loop = asyncio.get_running_loop()

    @given(st.lists(LISTENS | TOTALS, max_size=60))
    def property_holds(reports):
        asyncio.run_coroutine_threadsafe(check(reports), loop).result()

    await asyncio.to_thread(property_holds)
