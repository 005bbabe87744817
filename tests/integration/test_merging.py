"""Merging a visitor into an account."""

import asyncio
from contextlib import suppress

import pytest
from hypothesis import strategies as st
from msgspec.structs import replace

from firstspin.catalog import ArtistRef
from firstspin.errors import ConflictError
from firstspin.listens import Listen, Thumb, Total
from firstspin.store import keys
from firstspin.store.avatars.pictures import Avatars, blank_pixels
from firstspin.store.listeners.merging import Merges
from firstspin.store.listeners.outboxes import Outboxes
from firstspin.store.listeners.reading import Listeners
from firstspin.store.listeners.users import Opinion, Users
from tests.support.store import NOW, apply, erase, held_to, log_of, plays, state

USERS, ARTISTS = st.sampled_from(["ann", "visitor"]), st.sampled_from(["Air", "Can"])
TIMES, TRACKS = st.integers(0, 20).map(lambda n: 300 * n), st.sampled_from(["A", "B"])
LISTENS = st.builds(
    Listen, USERS, ARTISTS, track=TRACKS | st.none(), listened_at=TIMES, skipped=st.booleans()
)
NAMED = st.builds(
    lambda user, n: Listen(user, "Air", listened_at=n % 3, id=n), USERS, st.integers(0, 9)
)
TOTALS = st.builds(Total, USERS, ARTISTS, st.integers(0, 9), as_of=TIMES)
THUMBS = st.builds(Thumb, USERS, ARTISTS, st.sampled_from(["up", "down"]), track=TRACKS, at=TIMES)


class KilledError(Exception):
    pass


async def merge_until_killed(database, visitor, into, calls):
    """Nothing more reaches Redis after so many calls, as after kill -9."""
    call, left = database.call, iter(range(calls))

    async def call_while_alive(*arguments, **options):
        if next(left, None) is None:
            raise KilledError
        return await call(*arguments, **options)

    database.call = call_while_alive
    with suppress(KilledError):
        await Merges(database).merge(visitor, into, NOW)
    del database.call
    await database.command("DEL", keys.LEASE.key("merging"))  # as it does in ten seconds


async def all_about(database, user):
    own = (await Listeners(database).read(user, for_tracks=True)).evidence
    log = sorted(own.log[["time", "artist", "track", "how"]].tolist())
    return await state(database, user), log, own.thumbs_up.tolist(), own.thumbs_down.tolist()


def when(report):
    """Two totals or thumbs of one moment have no later one, so only listens may share a time."""
    if isinstance(report, Listen):
        return id(report)
    return type(report), report.as_of if isinstance(report, Total) else report.at


async def test_merging_equals_sending_all_events_as_one_user_wherever_it_is_killed(database):
    async def check(reports, merged_after, calls, is_retried):
        await database.command("FLUSHALL")
        reports = list({when(report): report for report in reports}.values())
        for number, report in enumerate(reports):
            await apply(database, replace(report, user="as one"), origin=str(number))
        for number, report in enumerate(reports[:merged_after]):
            await apply(database, report, origin=str(number))
        await merge_until_killed(database, "visitor", "ann", calls)
        for number, report in enumerate(reports[merged_after:], merged_after):
            await apply(database, report, origin=str(number))
        await Merges(database).finish_all(NOW)
        if is_retried or (await Listeners(database).read("visitor")).name != "ann":
            await Merges(database).merge("visitor", "ann", NOW)
        await Outboxes(database).drain()

        expected = await all_about(database, "as one")
        assert await all_about(database, "ann") == expected
        community = (await Listeners(database).read("ann")).situation.community
        assert list(filter(None, community.fans)) == [2] * len(expected[0][1])

    reports = st.lists(LISTENS | NAMED | TOTALS | THUMBS, min_size=10, max_size=30)
    await held_to(check, reports, st.integers(5, 30), st.integers(0, 24), st.booleans())


async def test_picks_and_details_follow_and_so_does_what_comes_late(database):
    users = Users(database)
    await users.set_opinions("ann", Opinion.PICK, [ArtistRef("Air")], "add", NOW, NOW)
    await users.set_opinions("visitor", Opinion.PICK, [ArtistRef("Can")], "add", NOW, NOW)
    await users.update([("visitor", {"city": "Oslo"})], NOW, NOW)
    await Merges(database).merge("visitor", "ann", NOW)
    await users.set_opinions("visitor", Opinion.DISLIKE, [ArtistRef("Low")], "add", NOW, NOW)
    ann = await Listeners(database).read("ann")
    assert (ann.evidence.picked.tolist(), ann.evidence.disliked.tolist()) == ([0, 1], [2])
    assert ann.city == "Oslo"


async def test_erasing_the_account_erases_the_visitor_and_not_the_other_way_round(database):
    for visitor in ("first", "second"):
        await apply(database, *plays([len(visitor)], user=visitor))
        await Merges(database).merge(visitor, "ann", NOW)
    await erase(database, "first", NOW + 1)
    assert len(await log_of(database)) == 2

    await erase(database, "ann", NOW + 2)
    assert (await apply(database, *plays([6], user="second"), at=NOW + 3)).erased == 1
    await apply(database, Listen("second", "Can"), at=NOW + 4)
    assert (await Listeners(database).read("ann")).number is None


async def test_a_visitor_is_merged_into_only_one_account(database):
    await Merges(database).merge("visitor", "ann", NOW)
    for visitor, into in [("visitor", "bob"), ("ann", "visitor")]:
        with pytest.raises(ConflictError):
            await Merges(database).merge(visitor, into, NOW)


async def test_merges_that_race_in_a_circle_end_in_one_user(database):
    await apply(database, *(Listen(user, "Air") for user in "xyz"))
    merges = (Merges(database).merge(*pair, NOW) for pair in ("xy", "yz", "zx"))
    outcomes = await asyncio.gather(*merges, return_exceptions=True)
    assert sorted(type(each).__name__ for each in outcomes) == ["ConflictError", *["NoneType"] * 2]
    await apply(database, Listen("x", "Air"), origin="later")
    assert [(await state(database, user))[0] for user in "xyz"] == [{"Air": 4}] * 3


async def test_a_visitor_counts_once_if_their_heir_is_merged_before_they_are_done(database):
    for calls in range(25):
        await database.command("FLUSHALL")
        await apply(database, Total("a", "Air", 4))
        await merge_until_killed(database, "a", "b", calls)
        await Merges(database).merge("b", "c", NOW)
        await Merges(database).merge("a", "b", NOW)
        assert await state(database, "c") == ({"Air": 4}, set())


async def test_an_erased_visitors_name_leaves_the_account_and_is_free(database):
    await Merges(database).merge("a secret name", "ann", NOW)
    await erase(database, "a secret name", NOW + 1)
    assert b"secret" not in await database.command("DUMP", keys.user_key("ann"))
    await Merges(database).merge("ann", "a secret name", NOW + 2)


async def test_an_erasure_in_the_middle_of_a_write_is_not_undone(database):
    await erase(database, "eve", NOW + 0.5)  # the write read its clock at NOW, and was made again
    assert await Users(database).update([("eve", {"city": "Oslo"})], NOW - 1, NOW) == 1
    pixels = blank_pixels()
    assert await Avatars(database).stage("eve", pixels, NOW - 1, NOW, False, None) is None
    assert (await Listeners(database).read("eve")).number is None
