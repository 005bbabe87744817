"""The catalogue and artists' tracks."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, get_args, get_type_hints

import msgspec

from firstspin.catalog import ArtistRef, Catalog, CatalogEntry
from firstspin.store import Database, key
from firstspin.store.artists import ArtistColumns, Track

_DECODERS = {
    name: msgspec.json.Decoder(get_args(hint)[1])
    for name, hint in get_type_hints(Catalog).items()
    if name != "version"
}


class TrackLists(NamedTuple):
    recent: list[tuple[int, str]]  # a user's latest (artist, track digest), newest first
    of_artist: dict[int, list[Track]]  # most played first


class CatalogStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._catalog = Catalog()
        self._loading = asyncio.Lock()

    async def update(self, entries: Iterable[CatalogEntry]) -> None:
        await self._write(
            (
                entry,
                {"listed": True}
                | {
                    name: getattr(entry, name, msgspec.UNSET)
                    for name in _DECODERS
                    if name != "listed"
                },
                [Track.of(title, None) for title in entry.tracks or ()],
            )
            for entry in entries
        )

    async def set_withdrawn(self, artist: ArtistRef, withdrawn: bool) -> None:
        await self._write([(artist, {"withdrawn": withdrawn}, [])])

    async def at(self, version: int) -> Catalog:
        """The catalogue, read again if the copy at hand is of another version."""
        if self._catalog.version != version:
            async with self._loading:
                if self._catalog.version != version:
                    fields = {name: await self._read_field(name) for name in _DECODERS}
                    self._catalog = Catalog(version, **fields)
        return self._catalog

    async def tracks(self, user: int | None, artists: Sequence[int], each: int) -> TrackLists:
        recent, lists = await self._database.call("read_tracks", user or 0, each, *artists)
        return TrackLists(
            [(int(artist), digest.decode()) for artist, digest in map(bytes.split, recent)],
            {
                artist: list(filter(None, map(Track.from_stored, stored)))
                for artist, stored in zip(artists, lists, strict=True)
            },
        )

    async def _read_field(self, name: str) -> dict[int, Any]:
        decode = _DECODERS[name].decode
        entries = self._database.redis.hscan_iter(key("catalog", name), count=2000)
        return {int(artist): decode(json) async for artist, json in entries}

    async def _write(
        self, changes: Iterable[tuple[ArtistRef, dict[str, object], list[Track | None]]]
    ) -> None:
        artists = ArtistColumns()
        entries = [
            (
                artists.index_of(ref.artist, ref.artist_id)[0],
                {
                    name: msgspec.json.encode(value).decode()
                    for name, value in fields.items()
                    if value is not msgspec.UNSET
                },
                [track.stored for track in tracks if track],
            )
            for ref, fields, tracks in changes
        ]
        await self._database.call(
            "update_catalog", msgspec.msgpack.encode((artists.columns, entries))
        )
