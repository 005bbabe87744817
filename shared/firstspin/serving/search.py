"""Search among the artists that may be served, and the tags that they have."""

import asyncio

import msgspec
import numpy as np

from firstspin.arrays import Numbers, numbers
from firstspin.catalog import Catalog, Mask
from firstspin.catalog.search import ArtistSearch
from firstspin.service import Context
from firstspin.serving.lists import Serving
from firstspin.store.catalog.artists import Artists
from firstspin.store.catalog.following import changed_artists
from firstspin.store.journals import Bookmark

NAMES_A_TURN = 1_000  # are indexed before other requests are served again


class FoundArtist(msgspec.Struct):
    artist: str
    artist_id: str | None
    fans: int


class Tag(msgspec.Struct):
    tag: str
    artists: int


class Search:
    """An artist joins the index at the first search that could find them."""

    def __init__(self, context: Context, serving: Serving) -> None:
        self._database, self._serving = context.database, serving
        self._playable_only = context.settings.playable_only
        self._names = Artists(context.database)
        self._index = ArtistSearch()
        self._is_indexed: Mask = np.zeros(0, np.bool_)
        self._version = 0
        self._bookmark: Bookmark | None = None
        self._indexing = asyncio.Lock()

    async def artists(self, query: str, n: int) -> list[FoundArtist]:
        async with self._indexing:
            await self._forget_changed()
            catalog, fans, findable = await self._findable()
            await self._index_missing(catalog, findable)
            found = self._index.find(query, n, fans, findable)
        shown = await self._serving.listeners.artist_names.of(found)
        return [FoundArtist(*shown[artist], int(fans[artist])) for artist in found]

    async def tags(self) -> list[Tag]:
        """The commonest first."""
        catalog, _, findable = await self._findable()
        counts = catalog.tag_counts(findable)
        return [Tag(tag, counts[tag]) for tag in sorted(counts, key=lambda t: (-counts[t], t))]

    async def _findable(self) -> tuple[Catalog, Numbers, Mask]:
        """As in a list, a name that nobody likes and the catalogue lacks is shown to nobody."""
        situation = await self._serving.listeners.community.situation()
        catalog = await self._serving.catalogs.at(situation.catalog_version)
        fans = situation.community.fans
        findable = catalog.servable(len(fans), listed_only=True)
        if not self._playable_only:
            findable |= catalog.servable(len(fans), listed_only=False) & (fans > 0)
        return catalog, fans, findable

    async def _forget_changed(self) -> None:
        changed, self._version, self._bookmark = await changed_artists(
            self._database, self._version, self._bookmark
        )
        if changed is None:
            self._index, self._is_indexed = ArtistSearch(), np.zeros(0, np.bool_)
        elif len(changed):
            self._index.remove(changed)
            self._is_indexed[changed[changed < len(self._is_indexed)]] = False

    async def _index_missing(self, catalog: Catalog, findable: Mask) -> None:
        if (more := len(findable) - len(self._is_indexed)) > 0:
            self._is_indexed = np.pad(self._is_indexed, (0, more))
        missing = numbers(np.flatnonzero(findable & ~self._is_indexed[: len(findable)]))
        for start in range(0, len(missing), NAMES_A_TURN):
            artists = missing[start : start + NAMES_A_TURN].tolist()
            shown = await self._names.of(artists)
            self._index.put({a: [shown[a].name, *catalog.aliases.get(a, ())] for a in artists})
            self._is_indexed[artists] = True
            self._names.forget()
