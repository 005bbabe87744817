"""Who may hear a title, and when a name leaves the store."""

import dataclasses

import pytest

from firstspin.catalog import CatalogEntry, CatalogTrack
from firstspin.listens import Listen, Thumb
from firstspin.store.catalog.entries import CatalogStore
from firstspin.store.catalog.sweep import Sweep
from firstspin.store.listeners import editing
from firstspin.store.listeners.merging import Merges
from firstspin.store.listeners.outboxes import Outboxes
from firstspin.store.listeners.training import TrainingSource
from firstspin.tracks import TrackFlag
from tests.support.store import NOW, apply, erase, everything, state


async def sweep(database, meanwhile=None):
    sweeping = Sweep(database, CatalogStore(database))
    await sweeping.begin()
    usage = (await TrainingSource(database).read()).usage
    if meanwhile:
        await meanwhile()
    await sweeping.end(usage, NOW)
    await Outboxes(database).drain()


async def offered(database):
    tracks = CatalogStore(database).tracks
    flags = (await tracks.facts())["flags"]
    numbers = (flags & (TrackFlag.PUBLIC | TrackFlag.LISTED)).nonzero()[0].tolist()
    titles = await tracks.of(numbers)
    return {titles[number].name for number in numbers}


async def test_a_title_is_private_until_three_listeners_have_reported_it(database):
    for user in ("ann", "ann", "bob", "bob"):
        await apply(database, Listen(user, "Air", track="Sexy Boy"), origin=user)
        assert await offered(database) == set()
    await apply(database, Listen("cyd", "Air", track="sexy boy"))
    assert await offered(database) == {"Sexy Boy"}

    await erase(database, "bob")
    await sweep(database)
    assert await offered(database) == set()
    await apply(database, Listen("dee", "Air", track="Sexy Boy"))
    assert await offered(database) == {"Sexy Boy"}


async def test_listeners_who_share_a_witness_bit_are_counted_at_the_next_fit(database):
    await apply(database, *(Listen(n, "Air", track=None if n % 32 else "Rare") for n in range(65)))
    assert await offered(database) == set()
    await sweep(database)
    assert await offered(database) == {"Rare"}


async def test_junk_never_pushes_out_the_catalogues_tracks(database):
    await CatalogStore(database).update([CatalogEntry("Duran Duran", tracks=["Rio"])])
    await apply(database, *(Listen("ann", "Duran Duran", track=f"junk {n}") for n in range(600)))
    await sweep(database)
    assert await offered(database) == {"Rio"}


async def test_names_that_only_an_erased_user_reported_are_gone_after_a_sweep(database):
    await CatalogStore(database).update([CatalogEntry("Listed", tracks=["Unplayed"])])
    await apply(database, Listen("bob", "Air", track="Shared", skipped=True))
    await apply(database, Thumb("bob", "Thumbed", "down", track="Disliked"))
    junk = [Listen("ann", f"secret artist {n}", track=f"secret title {n}") for n in range(1_200)]
    own = [Listen("ann", "Air", track=title) for title in ("Shared", "secret 555-0100")]
    await apply(database, *junk, *own, Listen("ann", "Secret", "secret id", "x", "secret track id"))
    await erase(database, "ann", NOW + 1)
    assert (await apply(database, Listen("ann", "secret, and on its way"))).erased == 1

    await sweep(database)
    stored = await everything(database)
    assert b"secret" not in stored.lower()
    assert all(name in stored for name in (b"Air", b"Shared", b"Unplayed", b"Thumbed", b"Disliked"))
    assert (await CatalogStore(database).current()).servable(1_204, False).sum() == 3


async def test_a_name_that_is_taken_up_during_a_sweep_is_kept(database):
    await apply(database, Listen("ann", "Air", track="Sexy Boy"))
    await erase(database, "ann")
    await sweep(database, lambda: apply(database, Listen("bob", "Air", track="Sexy Boy")))
    assert (await state(database, "bob"))[0] == {"Air": 1}
    assert b"Sexy Boy" in await everything(database)


async def test_an_edit_that_had_its_numbers_before_a_sweep_is_made_again(database, monkeypatch):
    await apply(database, Listen("ann", "Air"))
    await erase(database, "ann")
    sign_up, sweeps = editing.Edit.sign_up, [sweep]

    async def sweep_and_sign_up(*arguments):
        if sweeps:
            await sweeps.pop()(database)
        await sign_up(*arguments)

    monkeypatch.setattr(editing.Edit, "sign_up", sweep_and_sign_up)
    await apply(database, Listen("bob", "Air"))
    assert (await state(database, "bob"))[0] == {"Air": 1}


async def test_names_that_a_merge_moves_during_a_sweep_are_kept(database):
    await apply(database, Listen("ann", "Can"), Listen("visitor", "Air"))
    sweeping = Sweep(database, CatalogStore(database))
    await sweeping.begin()
    await Merges(database).merge("visitor", "ann", NOW)
    # As if the pass had read the account before the merge, and the visitor after it.
    usage = (await TrainingSource(database).read()).usage
    await sweeping.end(dataclasses.replace(usage, artists=usage.artists[:1]), NOW)
    assert (await state(database))[0] == {"Can": 1, "Air": 1}


@pytest.mark.parametrize("title", ["Rio", None], ids=["with another title", "by id alone"])
async def test_a_title_does_not_reach_others_through_its_id(database, title):
    tracks = CatalogStore(database).tracks

    async def shown_after(user, track):
        await apply(database, Listen(user, "Duran Duran", track=track, track_id=7))
        await tracks.facts()
        return (await tracks.of([0]))[0].name

    assert await shown_after("ann", "Ann's secret") == "Ann's secret"
    assert [await shown_after(user, title) for user in "xyz"] == ["", "", title or ""]
    await erase(database, "ann")
    await sweep(database)
    assert b"secret" not in await everything(database)
    assert [await shown_after(user, "Rio") for user in "uvw"][-1] == "Rio"
    await apply(database, Listen("cyd", "Duran Duran", track="RIO"))
    assert len(await tracks.facts()) == 1


async def test_a_title_that_all_give_with_its_id_is_shown_and_the_catalogues_wins(database):
    for user in "xyz":
        await apply(database, Listen(user, "Air", track="Sexy Boy", track_id=1))
    await CatalogStore(database).update([CatalogEntry("Air", tracks=[CatalogTrack("Talisman", 2)])])
    await apply(database, *(Listen(user, "Air", track="junk", track_id=2) for user in "xyz"))
    assert await offered(database) == {"Sexy Boy", "Talisman"}
