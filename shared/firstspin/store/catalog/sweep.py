"""Removes the names that nobody uses any more, such as those that only an erased user reported.

A sweep begins, the trainer reads every listener, and the sweep ends with what they use. A name
that is taken up meanwhile is kept, since the numbering marks it as asked for. An edit that had its
numbers before the sweep began is made again, since the buckets' `edition` has changed.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firstspin.arrays import Numbers, numbers
from firstspin.store import Database, keys
from firstspin.store.aof import note_erasure
from firstspin.store.catalog.entries import CatalogStore
from firstspin.store.catalog.following import new_version
from firstspin.store.catalog.numbering import Kind
from firstspin.store.catalog.tracks import JOURNAL, WITNESS_BITS, set_flag
from firstspin.store.packing import packed
from firstspin.store.transactions import Command, Transaction
from firstspin.tracks import FACT, LISTENERS_TO_BE_PUBLIC, NO_ARTIST, TrackFacts, TrackFlag

CHANGES_A_CALL = 500  # Redis serves nobody else meanwhile

_UNUSED_FACT = packed([NO_ARTIST]).ljust(FACT.itemsize, b"\0")


@dataclass(frozen=True)
class Usage:
    """What the listeners' records refer to."""

    artists: Numbers
    tracks: Numbers  # each once for each user who has reported it
    reporters: Numbers  # those users
    thumbed: Numbers  # tracks


class Sweep:
    def __init__(self, database: Database, catalogs: CatalogStore) -> None:
        self._database = database
        self._catalogs = catalogs
        self._state = keys.CATALOG_STATE.key()
        self._edition = self._artists = self._tracks = 0

    async def begin(self) -> None:
        state = self._state
        [replies] = await self._database.write(
            Transaction(
                ("UNLINK", keys.ASKED_FOR.key("artists")),
                ("UNLINK", keys.ASKED_FOR.key("tracks")),
                ("HSET", state, "sweeping", 1),
                ("HINCRBY", state, "edition", 1),
                ("HMGET", state, "artists", "tracks"),
            )
        )
        assert replies
        self._edition = replies[-2]
        self._artists, self._tracks = (int(count or 0) for count in replies[-1])
        await self._database.write(
            *(Transaction(("HINCRBY", bucket, "edition", 1)) for bucket in keys.BUCKET.each())
        )

    async def end(self, usage: Usage, now: float) -> None:
        catalog = await self._catalogs.current()
        facts = (await self._catalogs.tracks.facts())[: self._tracks]
        is_old = usage.tracks < self._tracks
        tracks, reporters = usage.tracks[is_old], usage.reporters[is_old]
        listeners = np.bincount(tracks, minlength=self._tracks)
        is_kept = (listeners > 0) | (facts["flags"] & (TrackFlag.LISTED | TrackFlag.WITHDRAWN) > 0)
        is_kept[usage.thumbed[usage.thumbed < self._tracks]] = True
        unused_tracks = np.flatnonzero(~is_kept & (facts["artist"] != NO_ARTIST))
        kept_artists = [usage.artists, facts["artist"][is_kept], catalog.swept]
        kept_artists += numbers(list(catalog.listed)), numbers(list(catalog.withdrawn))
        unused_artists = np.setdiff1d(np.arange(self._artists), np.concatenate(kept_artists))

        if len(unused_tracks) or len(unused_artists):
            await self._remove("tracks", unused_tracks.tolist())
            await self._remove("artists", unused_artists.tolist())
            await self._database.write(Transaction(*note_erasure(now)))
        await self._recount_witnesses(facts, listeners, tracks, reporters)
        await self._database.write(self._in_this_sweep(("HDEL", self._state, "sweeping")))

    async def _remove(self, kind: Kind, unused: Sequence[int]) -> None:
        identities = await self._identities_of(kind, set(unused))
        for start in range(0, len(unused), CHANGES_A_CALL):
            page = unused[start : start + CHANGES_A_CALL]
            removals = [self._removal(kind, number, identities[number]) for number in page]
            news = Transaction(("HINCRBY", self._state, f"{kind}_respelled", 1))
            if kind == "tracks":
                news.commands += JOURNAL.note(packed(page))
            else:
                news.commands += new_version(page)
            await self._database.write(*removals, news)

    async def _identities_of(self, kind: Kind, wanted: set[int]) -> dict[int, list[bytes]]:
        identities = defaultdict(list)
        if wanted:
            async for page in self._database.scan_hash(keys.NUMBERS.key(kind)):
                for identity, number in page.items():
                    if int(number) in wanted:
                        identities[int(number)].append(identity)
        return identities

    def _removal(self, kind: Kind, number: int, identities: Sequence[bytes]) -> Transaction:
        removal = self._unless_asked_for(
            kind,
            number,
            ("HDEL", keys.SPELLINGS.key(kind), number),
            ("HDEL", keys.OPERATOR_IDS.key(kind), number),
            ("SETBIT", keys.SWEPT.key(kind), number, 1),
        ).add_sliced("HDEL", keys.NUMBERS.key(kind), identities)
        if kind == "tracks":
            removal.add("HDEL", keys.TITLES.key(), number)
            removal.add("SETRANGE", keys.TRACK_FACTS.key(), number * FACT.itemsize, _UNUSED_FACT)
        return removal

    async def _recount_witnesses(
        self, facts: TrackFacts, listeners: NDArray[np.intp], tracks: Numbers, reporters: Numbers
    ) -> None:
        """Forget erased witnesses, and settle which tracks are public by the exact count."""
        key = keys.WITNESSES.key()
        stored = np.zeros(self._tracks, np.uint32)
        found = await self._database.command("GET", key) or b""
        known = np.frombuffer(found, ">u4", len(found) // 4)[: self._tracks]
        stored[: len(known)] = known
        exact = np.zeros(self._tracks, np.uint32)
        first_bit = np.uint32(1 << (WITNESS_BITS - 1))
        np.bitwise_or.at(exact, tracks, first_bit >> (reporters % WITNESS_BITS).astype(np.uint32))

        is_public, has_enough = (
            facts["flags"] & TrackFlag.PUBLIC > 0,
            listeners >= LISTENERS_TO_BE_PUBLIC,
        )
        changes = []
        for track in np.flatnonzero(~has_enough & (is_public | (stored & ~exact > 0))).tolist():
            recount = ("BITFIELD", key, "SET", "u32", WITNESS_BITS * track, int(exact[track]))
            hiding = set_flag([track] if is_public[track] else [], TrackFlag.PUBLIC, False)
            changes.append(self._unless_asked_for("tracks", track, recount, *hiding))
        if newly_public := np.flatnonzero(has_enough & ~is_public).tolist():
            changes.append(Transaction(*set_flag(newly_public, TrackFlag.PUBLIC, True)))
        for start in range(0, len(changes), CHANGES_A_CALL):
            await self._database.write(*changes[start : start + CHANGES_A_CALL])

    def _unless_asked_for(self, kind: Kind, number: int, *commands: Command) -> Transaction:
        return self._in_this_sweep(*commands).only_if(0, "GETBIT", keys.ASKED_FOR.key(kind), number)

    def _in_this_sweep(self, *commands: Command) -> Transaction:
        return Transaction(*commands).only_if(str(self._edition), "HGET", self._state, "edition")
