"""Writes all that format 1 holds into an empty store."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import cast

import msgspec
import numpy as np

from firstspin.arrays import numbers
from firstspin.listen_log import NO_TRACK
from firstspin.store import keys
from firstspin.store.backup.exporting import parts_of
from firstspin.store.backup.filling import Filling
from firstspin.store.backup.format_1.converting import record_of
from firstspin.store.backup.format_1.joining import Joined, join
from firstspin.store.backup.format_1.reader import Format1
from firstspin.store.backup.format_1.titles import TitleFinder
from firstspin.store.backup.format_1.values import OldArtist, OldUser
from firstspin.store.backup.frames import Kind
from firstspin.store.catalog.tracks import Tracks, set_flag
from firstspin.store.listeners.editing import writing
from firstspin.store.listeners.news import News
from firstspin.store.listeners.records import Erasure, encode
from firstspin.store.transactions import Word, sliced
from firstspin.tracks import TrackFlag

TITLES_A_PAGE = 2_000


class Upgraded(msgspec.Struct):
    users: int = 0
    artists_joined: int = 0
    # Played titles of the catalogue's artists, which the catalogue may or may not have given.
    titles_held_back: int = 0

    def advice(self) -> str | None:
        if not self.titles_held_back:
            return None
        return (
            "Titles of your catalogue's artists that may be listeners' own text are held back "
            f"({self.titles_held_back:,}). Send your catalogue again to release those that it has."
        )


async def migrate(old: Format1, filling: Filling) -> Upgraded:
    """All but the running system's positions and events. The caller finishes the filling."""
    meta, artists, identities = await old.meta(), await old.artists(), await old.identities()
    joined = join(artists, identities)
    migration = _Migration(old, filling, joined.heirs)
    await migration.write_artists(joined, meta)
    await migration.list_titles(artists)
    upgraded = Upgraded(artists_joined=len(joined.heirs))
    finder = TitleFinder(artists, identities)
    async for user in old.users():
        await migration.write_user(user, finder)
        upgraded.users += 1
    await migration.write_models(meta)
    await migration.write_the_rest(meta)
    await filling.flush()
    upgraded.titles_held_back = await migration.count_held_back(artists)
    return upgraded


class _Migration:
    def __init__(self, old: Format1, filling: Filling, heirs: Mapping[int, int]) -> None:
        self._old = old
        self._filling = filling
        self._database = filling.database
        self._heirs = heirs
        self._tracks = Tracks(filling.database)
        self._track_numbers: dict[tuple[int, str, str], int] = {}

    async def write_artists(self, joined: Joined, meta: Mapping[str, str]) -> None:
        remaining = joined.artists
        await self._set(keys.NUMBERS.key("artists"), joined.identities.items())
        await self._set(keys.SPELLINGS.key("artists"), ((a.number, a.name) for a in remaining))
        ids = ((each.number, each.operator_id) for each in remaining if each.operator_id)
        await self._set(keys.OPERATOR_IDS.key("artists"), ids)
        await self._filling.write(
            ("HSET", keys.ENTRIES.key(name), artist.number, json)
            for artist in remaining
            for name, json in artist.catalog.items()
        )
        # An export could miss an artist who was added while it was being made.
        in_use = {artist.number for artist in remaining}
        count = max(int(meta.get("artists", 0)), max(in_use, default=-1) + 1)
        swept = keys.SWEPT.key("artists")
        await self._filling.write(("SETBIT", swept, n, 1) for n in range(count) if n not in in_use)
        # A new version of the catalogue calls for a fit, which learns the joined artists.
        version = int(meta.get("catalog", 0)) + bool(joined.heirs)
        if count:
            await self._set(keys.CATALOG_STATE.key(), [("artists", count), ("version", version)])
        await self._filling.flush()

    async def list_titles(self, artists: Sequence[OldArtist]) -> None:
        """Only the catalogue could have given a title that nobody has played."""
        listed = [
            (artist.number, each.title, each.operator_id)
            for artist in artists
            for each in artist.titles
            if not each.plays
        ]
        for start in range(0, len(listed), TITLES_A_PAGE):
            tracks = await self._number(listed[start : start + TITLES_A_PAGE])
            await self._filling.write(set_flag(tracks, TrackFlag.LISTED, True))

    async def write_user(self, user: OldUser, finder: TitleFinder) -> None:
        titles, other_marks = finder.find(user)
        artists = user.history["artist"].tolist()
        heard = await self._number([(artists[row], *title[:2]) for row, title in titles.items()])
        tracks = np.full(len(artists), NO_TRACK, np.int32)
        tracks[list(titles)] = heard
        record = record_of(user, self._heirs, tracks, other_marks)
        News().count_in(record, self._database.settings.like_after)  # sets the account's summary
        await self._filling.write(writing(record))
        if heard:
            distinct = np.unique(numbers(heard))
            await self._tracks.witness(distinct, np.full(len(distinct), user.number, np.int32))

    async def write_models(self, meta: Mapping[str, str]) -> None:
        state: dict[str, Word] = {}
        async for version, fitted_on, chunks in self._old.models():
            await self._filling.write(("RPUSH", keys.MODEL.key(version), each) for each in chunks)
            await self._set(keys.MODEL_INFO.key(), [(version, fitted_on)])
            state["latest"] = version
            if "pinned" in meta and meta.get("model") == str(version):
                state["pinned"] = version
        await self._set(keys.MODEL_STATE.key(), state.items())

    async def write_the_rest(self, meta: Mapping[str, str]) -> None:
        old = self._old
        await self._set(keys.SWITCHES.key(), ((k, meta[k]) for k in ("users", "mode") if k in meta))
        async for digest, stored in old.fields("erased"):
            erasures = keys.ERASURES.key_in(keys.bucket_of(digest.decode()))
            await self._set(erasures, [(digest, encode(Erasure(float(stored), float(stored))))])
        await self._copy(old.key("imports"), keys.IMPORTS.key())
        await self._copy(old.key("dead-letters"), keys.DEAD_LETTERS.key())
        await self._copy(old.key("monitor"), keys.MONITOR_STATE.key())
        async for key in self._database.scan(old.key("monitor", "*")):
            await self._copy(key, keys.MONITOR + key.removeprefix(old.key("monitor", "")))

    async def count_held_back(self, artists: Sequence[OldArtist]) -> int:
        flags = (await self._tracks.facts())["flags"]
        doubtful = [
            self._track_numbers.get((artist.number, each.title, each.operator_id))
            for artist in artists
            for each in artist.titles
            if "listed" in artist.catalog and not each.operator_id  # the catalogue gave no ids
        ]
        return sum(track is None or not flags[track] for track in doubtful)

    async def _number(self, titles: Sequence[tuple[int, str, str]]) -> list[int]:
        """The tracks of these old artists, titles and ids."""
        known = self._track_numbers
        new = [each for each in dict.fromkeys(titles) if each not in known]
        named = [(self._heirs.get(artist, artist), title, own_id) for artist, title, own_id in new]
        known.update(zip(new, await self._tracks.number_titles(named), strict=True))
        return [known[each] for each in titles]

    async def _copy(self, old_key: str, key: str) -> None:
        if (kind := (await self._database.command("TYPE", old_key)).decode()) != "none":
            await self._filling.write([("UNLINK", key)])
            async for part in parts_of(self._database, old_key, cast(Kind, kind)):
                await self._filling.write(part.writing(key))

    async def _set(self, key: str, fields: Iterable[tuple[Word, Word]]) -> None:
        await self._filling.write(sliced("HSET", key, list(chain.from_iterable(fields))))
