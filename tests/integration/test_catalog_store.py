"""What the catalogue leaves in the store, and what other processes make of it."""

from hypothesis import strategies as st

from firstspin.catalog import ArtistRef, CatalogEntry, CatalogTrack
from firstspin.listens import Listen, Thumb, Total
from firstspin.store import keys
from firstspin.store.catalog.entries import CatalogStore
from firstspin.store.listeners.reading import Listeners
from firstspin.store.listeners.renumbering import Renumbering
from firstspin.tracks import TrackFlag
from tests.integration.test_sweep import offered, sweep
from tests.support.store import apply, erase, everything, held_to, log_of, plays, state


async def test_a_track_s_facts_follow_the_catalogue(database):
    catalogs, follower = CatalogStore(database), CatalogStore(database).tracks
    tracks = [CatalogTrack(title, album="Moon", duration=59.6) for title in "AB"]
    await catalogs.update([CatalogEntry("Air", tracks=[*tracks, "C"])])
    facts = await follower.facts()
    assert facts["album"][0] == facts["album"][1] != facts["album"][2] == 0
    assert facts["seconds"].tolist() == [60, 60, 0]

    await catalogs.update([CatalogEntry("Air", tracks=[CatalogTrack("c", explicit=True)])])
    await catalogs.remove_tracks([0])
    flags = [0, TrackFlag.LISTED, TrackFlag.LISTED | TrackFlag.EXPLICIT]
    assert (await follower.facts())["flags"].tolist() == flags
    assert (await follower.of([2]))[2].name == "c"


async def test_another_process_reads_only_what_has_changed(database):
    writer, reader = CatalogStore(database), CatalogStore(database)
    await writer.update([CatalogEntry(name, tags=["pop"]) for name in ("Air", "Can")])
    before = await reader.current()
    await writer.set_withdrawn(ArtistRef("Can"), True)
    after = await reader.current()
    assert after.servable(2, listed_only=True).tolist() == [True, False]
    assert after.tags is before.tags

    await writer.set_withdrawn(ArtistRef("Can"), False)
    await database.command("DEL", keys.ARTISTS_JOURNAL.key())  # as an import leaves it
    assert (await reader.current()).servable(2, listed_only=True).all()


async def test_a_join_outlives_its_process_and_a_sweep(database):
    await apply(database, Total("ann", "TAFKAP", 4, as_of=5), *plays([10, 20], "Prince"))
    await apply(database, Thumb("ann", "TAFKAP", "down", track="Gold"), origin="thumb")
    entry = CatalogEntry("Prince", aliases=["TAFKAP"], tracks=["Gold"])
    await CatalogStore(database).update([entry])
    await sweep(database)
    await Renumbering(database).finish_all()
    await sweep(database)

    assert await state(database) == ({"Prince": 6}, {"Prince"})
    listener = await Listeners(database).read("ann", for_tracks=True)
    prince = listener.evidence.liked.item()
    assert listener.situation.community.fans.tolist() == [artist == prince for artist in (0, 1)]
    [gold] = await CatalogStore(database).find_tracks(ArtistRef("Prince"), CatalogTrack("Gold"))
    assert listener.evidence.thumbs_down.tolist() == [gold]
    assert await offered(database) == {"Gold"}


async def test_what_is_removed_and_unheard_leaves_the_store(database):
    catalogs = CatalogStore(database)
    track = CatalogTrack("Talisman", "t1", explicit=True, uri="file:///moon")
    await catalogs.update([CatalogEntry("Aire", "a1", aliases=["Luft"], tracks=[track])])
    await catalogs.remove_artist(0)
    await apply(database, Listen("ann", "Aire", track="Talisman"))
    await erase(database, "ann")
    await sweep(database)
    stored = (await everything(database)).lower()
    assert [word for word in (b"aire", b"luft", b"talisman", b"moon") if word in stored] == []


async def test_a_late_alias_gives_the_log_and_counts_of_an_early_one(database):
    listens = st.tuples(st.sampled_from("AB"), st.sampled_from([None, "x", "y"]), st.integers(1, 5))

    async def outcome(reports, is_early):
        await database.command("FLUSHALL")
        await database.open()
        for is_now in (is_early, not is_early):
            if is_now:
                await CatalogStore(database).update([CatalogEntry("A", aliases=["B"])])
                await Renumbering(database).finish_all()
            else:
                await apply(database, *reports)
        return await state(database), (await log_of(database))["time"].tolist()

    async def check(heard):
        reports = [Listen("ann", name, track=t, listened_at=1000 * n) for name, t, n in heard]
        assert await outcome(reports, is_early=False) == await outcome(reports, is_early=True)

    await held_to(check, st.lists(listens, min_size=1, max_size=15))
