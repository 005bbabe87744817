"""What holds for everyone at the moment of a read."""

from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import numpy as np

from firstspin.arrays import NO_ROWS, Numbers, Ragged, numbers
from firstspin.models.evidence import Community
from firstspin.store import Database, keys
from firstspin.store.catalog.artists import Artists
from firstspin.store.database import ImportingError
from firstspin.store.journals import Bookmark
from firstspin.store.listeners.news import FANS_JOURNAL
from firstspin.store.packing import as_fields, unpacked
from firstspin.store.sharing import SharedStep
from firstspin.store.transactions import Transaction, sliced

Mode = Literal["normal", "no-pictures", "chart"]


@dataclass(frozen=True, slots=True, eq=False)
class Situation:
    """The same object is given for as long as nothing in it changes."""

    community: Community
    index_changes: int
    catalog_version: int
    mode: Mode


class CommunityStore:
    """Keeps a copy of every artist's fans, which each read brings exactly up to date."""

    def __init__(self, database: Database) -> None:
        self.artists = Artists(database)
        self._database = database
        self._situation = Situation(Community(numbers(), 0), 0, 0, "normal")
        self._bookmark: Bookmark | None = None
        self._counters: list[Any] = []
        self._respelled: bytes | None = None
        self._refresh = SharedStep(self._read_changes)

    async def situation(self) -> Situation:
        """As of now. Reads that ask at the same time share one trip to Redis."""
        await self._refresh()
        return self._situation

    async def set_mode(self, mode: Mode) -> None:
        await self._database.commit(Transaction(("HSET", keys.SWITCHES.key(), "mode", mode)))

    async def likes_of(self, users: Numbers, artists: int) -> Ragged:
        """A row for each user, without artists from that number on, who are newer than the read."""
        if not len(users):
            return NO_ROWS
        replies = await self._database.ask(*sliced("HMGET", keys.LIKES.key(), as_fields(users)))
        rows = [likes or b"" for likes in chain.from_iterable(replies)]
        likes = Ragged(unpacked(b"".join(rows)).copy(), numbers(list(map(len, rows))) // 4)
        if likes.values.max(initial=-1) < artists:
            return likes
        return Ragged.of(row[row < artists] for row in map(unpacked, rows))

    async def fans_of(self, artists: list[int], most: int, without: int | None) -> Numbers:
        """Recent fans of these artists. Those who come first leave spare places to the rest."""
        lists = await self._database.ask(*(("LRANGE", keys.PEERS.key(a), 0, most) for a in artists))
        found: dict[bytes, None] = {}
        for left, fans in zip(range(len(lists), 0, -1), lists, strict=True):
            if (share := -((len(found) - most) // left)) > 0:
                found |= dict.fromkeys(fans[: share + 1])
        users = unpacked(b"".join(found))
        return numbers(users[users != without])

    async def _read_changes(self) -> None:
        (entries, *counters), catalog = await self._database.read_each(
            [
                FANS_JOURNAL.read_after(self._bookmark),
                ("HMGET", keys.META.key(), "importing", "listeners", "index_changes"),
                ("HGET", keys.SWITCHES.key(), "mode"),
            ],
            [("HMGET", keys.CATALOG_STATE.key(), "artists", "version", "artists_respelled")],
        )
        (importing, listeners, index_changes), mode = counters
        if importing:
            raise ImportingError
        followed = FANS_JOURNAL.changes(self._bookmark, entries)
        if followed and not followed[0] and counters + catalog == self._counters:
            return
        [(artists, catalog_version, respelled)] = catalog
        if not followed or respelled != self._respelled:
            self.artists.forget()
        if followed and len(followed[0]) < FANS_JOURNAL.most_read:
            changes, bookmark = unpacked(b"".join(followed[0])), followed[1]
            known = self._situation.community.fans
        else:
            end, whole = await self._database.read(
                FANS_JOURNAL.read_end(), ("GET", keys.FANS.key())
            )
            changes, bookmark = numbers(), FANS_JOURNAL.end(end)
            known = np.frombuffer(whole or b"", ">i4")
        # A new array, since lists that are being made still use the old one.
        length = max(int(artists or 0), len(known), changes[::2].max(initial=-1) + 1)
        fans = np.zeros(length, np.int32)
        fans[: len(known)] = known
        np.add.at(fans, changes[::2], changes[1::2])
        self._situation = Situation(
            Community(fans, int(listeners or 0)),
            int(index_changes or 0),
            int(catalog_version or 0),
            (mode or b"normal").decode(),  # type: ignore[arg-type]
        )
        self._bookmark, self._counters, self._respelled = bookmark, counters + catalog, respelled
