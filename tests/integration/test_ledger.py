import asyncio
import random
from collections import Counter

import pytest
from hypothesis import strategies as st

from firstspin.listens import Listen, Thumb, Total
from firstspin.preferences import fold, is_liked
from firstspin.store import keys
from firstspin.store.listeners.expiry import expire_listens
from firstspin.store.listeners.outboxes import Outboxes
from firstspin.store.listeners.reading import Listeners
from firstspin.store.listeners.reports import Outcome
from tests.support.store import NOW, apply, erase, events, held_to, log_of, plays, state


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
    assert await database.command("MEMORY USAGE", keys.user_key("ann"), "SAMPLES", 0) < 4 * 20_000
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


async def test_live_plays_are_announced_once_and_a_backfill_is_not(database):
    await apply(database, *plays(range(6), user="bob"), live=False)
    for _ in range(2):
        await apply(database, *plays(range(6)))
    [event] = await events(database)
    assert (event["first_plays"], event["likes"]) == ([[2, 0, 0]], [[2, 0, 5]])
    assert (event["listens"], event["active"], event["likes_changed"]) == (6, [2], [2])


async def test_a_crash_between_a_record_and_the_community_loses_nothing(database, monkeypatch):
    async def crash(*_):
        raise ConnectionError

    with monkeypatch.context() as patch:
        patch.setattr(Outboxes, "fold", crash)
        for user in ("ann", "bob"):
            with pytest.raises(ConnectionError):
                await apply(database, *plays(range(6), user=user))
    assert (await apply(database, *plays(range(6)))).repeated == 6  # the batch comes again
    for _ in range(2):  # or it does not, and housekeeping finds it
        await Outboxes(database).drain()
    assert (await Listeners(database).read("ann")).situation.community.fans.tolist() == [2]
    assert len(await events(database)) == 2
    assert await database.ask(*(("XLEN", key) for key in keys.OUTBOX.each())) == [0] * 32


async def test_replicas_that_race_on_one_listener_lose_no_play(database):
    batches = (apply(database, *plays(range(n, 400, 8))) for n in range(8))
    assert sum(each.counted for each in await asyncio.gather(*batches)) == 400
    assert await state(database) == ({"Air": 400}, {"Air"})


async def test_a_skip_is_kept_and_never_counts_as_a_play(database):
    skips = [{"ms_played": 29_999}, {"ms_played": 200_000, "skipped": True}, {"ms_played": 0}]
    listens = [
        Listen("ann", "Air", track="A", listened_at=300 * n, **s) for n, s in enumerate(skips)
    ]
    # A skip and a play of one track in one second are two listens.
    await apply(
        database, *listens, Listen("ann", "Air", track="A", listened_at=0, ms_played=30_000)
    )
    await apply(database, Total("ann", "Air", 2, as_of=100), origin="totals")
    assert (await state(database))[0] == {"Air": 2}
    log = await log_of(database)
    assert log[["time", "seconds", "how"]].tolist() == [
        (0, 29, 1),
        (0, 30, 0),
        (300, 200, 1),
        (600, 0, 1),
    ]


async def test_a_ticket_identifies_its_listen_and_is_announced(database):
    for time in (NOW - 5, NOW):
        await apply(database, Listen("ann", "Air", listened_at=time, ticket="t1", skipped=True))
    await apply(database, Listen("ann", "Air", ticket="t2"))
    told = [[*played.values()] for event in await events(database) for played in event["on_air"]]
    assert told == [[1, NOW - 5, True, "t1"], [1, NOW, False, "t2"]]
    assert (await Listeners(database).read("ann")).evidence.radio_plays.tolist() == [1]


@pytest.mark.parametrize(
    ("first", "second", "counted"),
    [
        ({}, {"listened_at": 1004}, 1),
        ({}, {"listened_at": 1200, "ms_played": 200_000}, 1),
        ({"ms_played": 215_000}, {"listened_at": 800}, 1),
        ({}, {"listened_at": 1200}, 2),
        ({"ms_played": 200_000}, {"listened_at": 1200, "ms_played": 200_000}, 2),
        ({}, {"listened_at": 1004, "id": "own"}, 2),
        ({"track": None}, {"listened_at": 1004, "track": None}, 2),
        ({}, {"listened_at": 1004, "track": "Other"}, 2),
    ],
    ids=[
        *("seconds apart", "a start and an end", "an end and a start", "played twice running"),
        *("twice running, with lengths", "an id of its own", "no track", "another track"),
    ],
)
async def test_one_listen_from_two_sources_counts_once(database, first, second, counted):
    listen = {"user": "ann", "artist": "Air", "track": "Sexy Boy", "listened_at": 1000}
    for origin, changes in [("one", first), ("other", second)] * 2:
        await apply(database, Listen(**listen | changes), origin=origin)
    assert (await state(database))[0] == {"Air": counted}


async def test_one_source_is_believed_however_close_its_listens(database):
    await apply(database, *(Listen("ann", "Air", track="A", listened_at=n) for n in range(6)))
    assert (await state(database))[0] == {"Air": 6}


async def test_the_latest_thumb_stands_in_whatever_order_they_come(database):
    words = [("A", "down", 2), ("A", "up", 1), ("B", "up", 1), ("C", "up", 1), ("C", "none", 2)]
    for track, thumb, at in words:
        await apply(database, Thumb("ann", "Air", thumb, track=track, at=at))
    own = (await Listeners(database).read("ann", for_tracks=True)).evidence
    assert (own.thumbs_down.tolist(), own.thumbs_up.tolist(), len(own.played)) == ([0], [1], 0)


async def test_guests_count_for_the_lead_and_an_unknown_artist_for_nobody(database):
    credits = ["Rihanna", "Rihanna feat. JAY-Z", "Unknown Artist"]
    outcome = await apply(database, *(Listen("ann", credit) for credit in credits))
    assert outcome == Outcome(counted=2, no_artist=1)
    assert (await state(database))[0] == {"Rihanna": 2}


async def test_listens_in_any_order_and_with_ids_are_known_however_long_the_log(database):
    times = random.Random(1).sample(range(0, 3_000_000, 500), 6_000)
    listens = [
        Listen(
            "ann", f"a{time % 700}", track=time % 9, listened_at=time, id=time if n % 2 else None
        )
        for n, time in enumerate(times)
    ]
    for size in (37, 1_000):
        for start in range(0, len(listens), size):
            await apply(database, *listens[start : start + size], origin=f"{size} {start}")
        assert (await log_of(database))["time"].tolist() == sorted(times)
    assert (await state(database))[0] == Counter(listen.artist for listen in listens)


async def test_expired_listens_leave_the_log_and_stay_counted(database):
    listens = [
        Listen("ann", "Air", listened_at=NOW - 3_600 * n, id=n if n % 2 else None)
        for n in range(999)
    ]
    await apply(database, *listens)
    await expire_listens(database, days=10, now=NOW)
    assert (await log_of(database))["time"].tolist() == list(range(NOW - 864_000, NOW + 1, 3_600))
    assert await apply(database, *listens) == Outcome(repeated=241, expired=758)
    assert await apply(database, Total("ann", "Air", 1, as_of=5)) == Outcome(expired=1)
    assert await state(database) == ({"Air": 999}, {"Air"})

    await expire_listens(database, days=10, now=NOW + 30 * 86_400)  # by a clock that is ahead
    assert await apply(database, *plays([NOW + 60]), at=NOW + 60) == Outcome(counted=1)


async def test_a_clock_that_was_ahead_for_a_moment_hides_no_later_listen(database):
    ahead = NOW + 30 * 86_400
    await apply(database, *plays([NOW - 5_000]), at=NOW - 5_000)
    await erase(database, "ann", ahead)
    await apply(database, Total("bob", "Air", 2), at=ahead)
    outcome = await apply(database, *plays([NOW - 5_000, NOW - 200]), *plays([NOW], user="bob"))
    assert outcome == Outcome(counted=2, erased=1)
    assert (await state(database, "bob"))[0] == {"Air": 3}


async def test_totals_that_take_a_few_of_many_likes_touch_only_those(database):
    await apply(database, *(Total("ann", f"a{n}", 6, as_of=1) for n in range(30_000)))
    await database.command("CONFIG", "RESETSTAT")
    await apply(database, *(Total("ann", f"a{n}", 0, as_of=2) for n in range(400)), origin="later")
    assert (await database.info("", "stats"))["total_commands_processed"] < 1_000
    assert (await Listeners(database).read("ann")).situation.community.fans.sum() == 29_600


async def test_what_was_on_its_way_cannot_bring_an_erased_user_back(database):
    await apply(database, *plays(range(6)))
    await erase(database, "ann", NOW + 10)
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


async def test_the_ledger_follows_the_rules_in_any_order(database):
    async def check(reports):
        await database.command("FLUSHALL")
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

    await held_to(check, st.lists(LISTENS | TOTALS, max_size=60))
