"""The catalogue and artists' tracks."""

import asyncio
import struct
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, get_args, get_type_hints

import msgspec

from firstspin.catalog import ArtistRef, Catalog, CatalogEntry
from firstspin.store import Database, key
from firstspin.store.artists import Track, artist_numbers

TRACKS_AN_ARTIST = 20

_RECENT = struct.Struct("<IHI")  # artist, track digest, time
_DECODERS = {
    name: msgspec.json.Decoder(get_args(hint)[1])
    for name, hint in get_type_hints(Catalog).items()
    if name not in ("version", "swept")
}


class TrackLists(NamedTuple):
    recent: list[tuple[int, int]]  # a user's latest (artist, track digest), newest first
    of_artist: dict[int, list[Track]]  # most played first


class CatalogStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._catalog = Catalog()
        self._loading = asyncio.Lock()

    async def update(self, entries: Sequence[CatalogEntry]) -> None:
        await self._write(entries, map(_changes, entries))

    async def set_withdrawn(self, artist: ArtistRef, withdrawn: bool) -> None:
        await self._write([artist], [({"withdrawn": withdrawn}, [])])

    async def at(self, version: int) -> Catalog:
        """The catalogue, read again if the copy at hand is of another version."""
        if self._catalog.version != version:
            async with self._loading:
                if self._catalog.version != version:
                    fields: dict[str, Any] = {n: await self._read_field(n) for n in _DECODERS}
                    self._catalog = Catalog(version, **fields)
        return self._catalog

    async def tracks(self, user: int | None, artists: Sequence[int]) -> TrackLists:
        packed, lists = await self._database.call("read_tracks", user or 0, *artists)
        by_time = sorted(_RECENT.iter_unpack(packed), key=lambda play: play[2])
        return TrackLists(
            [(artist, digest) for artist, digest, _ in reversed(by_time)],
            dict(zip(artists, map(_most_played, lists), strict=True)),
        )

    async def _read_field(self, name: str) -> dict[int, Any]:
        decode = _DECODERS[name].decode
        entries = self._database.redis.hscan_iter(key("catalog", name), count=2000)
        return {int(artist): decode(json) async for artist, json in entries}

    async def _write(
        self, artists: Sequence[ArtistRef], changes: Iterable[tuple[dict[str, object], list[str]]]
    ) -> None:
        """For each artist, the fields to set and the tracks to add."""
        numbers = await artist_numbers(self._database, artists)
        entries = [
            (artist, {k: msgspec.json.encode(v).decode() for k, v in fields.items()}, tracks)
            for artist, (fields, tracks) in zip(numbers, changes, strict=True)
        ]
        await self._database.commit("update_catalog", msgspec.msgpack.encode(entries))


def _changes(entry: CatalogEntry) -> tuple[dict[str, object], list[str]]:
    given = msgspec.structs.asdict(entry)
    fields = {k: v for k, v in given.items() if k in _DECODERS and v is not msgspec.UNSET}
    tracks = (Track.of(track.title, track.track_id) for track in entry.catalog_tracks())
    return fields | {"listed": True}, [track.stored for track in tracks if track]


def _most_played(joined: bytes) -> list[Track]:
    words = joined.decode().split("\0")
    counted = zip(words[::3], words[1::3], map(int, words[2::3]), strict=False)
    ranked = sorted(counted, key=lambda track: (-track[2], track))[:TRACKS_AN_ARTIST]
    return list(filter(None, (Track.of(title, track_id) for title, track_id, _ in ranked)))
