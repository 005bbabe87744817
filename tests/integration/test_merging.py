"""Merging a visitor into an account."""

from contextlib import contextmanager, suppress

import pytest
from hypothesis import strategies as st
from msgspec.structs import replace

from firstspin.catalog import ArtistRef
from firstspin.errors import ConflictError
from firstspin.listens import Listen, Thumb, Total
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


@contextmanager
def killed_after(database, calls):
    """Nothing more reaches Redis after so many calls, as after kill -9."""
    call, left = database.call, iter(range(calls))

    async def call_while_alive(*arguments, **options):
        if next(left, None) is None:
            raise KilledError
        return await call(*arguments, **options)

    database.call = call_while_alive
    with suppress(KilledError):
        yield
    del database.call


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
        with killed_after(database, calls):
            await Merges(database).merge("visitor", "ann", NOW)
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
    await held_to(check, reports, st.integers(5, 30), st.integers(0, 22), st.booleans())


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
