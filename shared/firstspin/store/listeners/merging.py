"""Merges a visitor into the user whom they sign in as.

The two may be on different servers, so it takes four edits. Each can be made again, and a merge
that a crash cut short is finished from the buckets' list of those under way.
"""

import asyncio
from contextlib import suppress

from msgspec.structs import replace

from firstspin.errors import ConflictError
from firstspin.store import Database, keys
from firstspin.store.catalog.artists import Artists
from firstspin.store.catalog.tracks import Tracks
from firstspin.store.listeners import joining, marks, records
from firstspin.store.listeners.editing import ChangedError, Edit, Records
from firstspin.store.listeners.news import SHARED_FIELDS
from firstspin.store.listeners.records import DETAILS, Account, Details, Record
from firstspin.store.transport.leases import Lease

LEASE_SECONDS = 10
WAITING_SECONDS = 0.01

_FIELDS = (
    *SHARED_FIELDS,
    *(records.TOTALS, records.TAIL, records.CHUNKS, records.OPINIONS, records.THUMBS),
    *(records.THUMBNAIL, records.PIXELS),
)


class Merges:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._records = Records(database)
        self._artists, self._tracks = Artists(database), Tracks(database)
        self._turn = asyncio.Lock()
        self._like_after = database.settings.like_after

    async def merge(self, visitor: str, into: str, now: float) -> None:
        """From then on the visitor's name stands for that user. Unknown users are created."""
        # One at a time, or three merges could each hand a user on to the next, in a circle.
        async with self._turn, Lease(self._database, "merging", LEASE_SECONDS) as lease:
            while not await lease.hold():
                await asyncio.sleep(WAITING_SECONDS)
            heir = (await self._records.read_one(into, ())).name
            if heir == visitor:
                raise ConflictError("A user cannot be merged into themselves.")
            if (current := (await self._records.read_one(visitor, ())).name) != heir:
                if current != visitor:
                    raise ConflictError("This user has been merged into another already.")
                await self._expect(visitor, heir, now)
                await self._hand_over(visitor, heir, now)
        await self._finish(visitor, now)

    async def finish_all(self, now: float) -> None:
        for visitors in await self._database.ask(*(("SMEMBERS", k) for k in keys.MERGES.each())):
            for visitor in visitors:
                await self._finish(visitor.decode(), now)

    async def _expect(self, visitor: str, heir: str, now: float) -> None:
        """First, so that erasing the heir reaches the visitor from now on."""

        async def change(edit: Edit) -> None:
            await edit.sign_up(edit.records, now)
            details = edit.record.details
            if visitor not in details.visitors:
                edit.record.details = replace(details, visitors=[*details.visitors, visitor])

        await self._records.edit_one(heir, [DETAILS], change, is_answered=False)

    async def _hand_over(self, visitor: str, heir: str, now: float) -> None:
        """The visitor's record stops changing, and what comes for them goes to the heir."""

        async def change(edit: Edit) -> None:
            record = edit.record
            if record.heir:
                raise ConflictError("This user has been merged into another already.")
            await edit.sign_up([record], now)
            record.own.merged_into = heir
            edit.touch(record)
            under_way = keys.MERGES.key_in(record.bucket)
            edit.commands_by_bucket[record.bucket].append(("SADD", under_way, visitor))

        await self._records.edit([visitor], (), change, is_answered=False)

    async def _finish(self, name: str, now: float) -> None:
        with suppress(ChangedError):  # another process has just finished it
            [visitor] = await self._records.read([name], _FIELDS)
            if visitor.heir:
                await self._read_rest(visitor)
                await self._absorb(visitor, visitor.heir)
        await self._leave_only_the_name(name, now)

    async def _read_rest(self, record: Record) -> None:
        await self._records.read_logs([record])
        await self._records.read_more({record: marks.all_fields(record)})

    async def _absorb(self, visitor: Record, heir: str) -> None:
        async def change(edit: Edit) -> None:
            record, details = edit.record, edit.record.details
            # An heir who does not expect the visitor is a new user, after an erasure.
            is_expected = visitor.name in details.visitors or record.name != heir
            if not (record.account and is_expected) or visitor.own.number in details.absorbed:
                return
            await self._read_rest(record)
            artists, tracks = joining.names_in(visitor)
            await self._artists.keep(artists)
            await self._tracks.keep(tracks)
            joining.join(record, visitor, edit.news(record), self._like_after)

        await self._records.edit_one(heir, _FIELDS, change, is_answered=False)

    async def _leave_only_the_name(self, name: str, now: float) -> None:
        async def change(edit: Edit) -> None:
            record, news = edit.record, edit.news(edit.record)
            under_way = keys.MERGES.key_in(record.bucket)
            edit.commands_by_bucket[record.bucket].append(("SREM", under_way, name))
            if record.heir:
                old, visitors = record.own, record.details.visitors
                news.count_out(record, self._like_after)
                news.erased(now)
                edit.delete(record)
                record.account = Account(old.number, old.version, old.erased_before, old.active_at)
                record.own.merged_into = old.merged_into
                record.details = Details(visitors=visitors)
                news.signed_up(record)  # so that an export finds it

        await self._records.edit([name], SHARED_FIELDS, change)
