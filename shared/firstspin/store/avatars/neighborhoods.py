"""What the picture index is derived from, and the neighborhoods that it finds."""

import struct
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from firstspin.arrays import Codes, Numbers, numbers
from firstspin.store import Database, keys
from firstspin.store.avatars.pictures import generic_among, is_generic
from firstspin.store.journals import Bookmark
from firstspin.store.listeners.editing import Records
from firstspin.store.listeners.news import INDEX_JOURNAL, IndexChange, picture_digest
from firstspin.store.listeners.records import NEIGHBORHOOD, PICTURE, Record
from firstspin.store.packing import packed, unpacked
from firstspin.store.transactions import Transaction

_HEADER = struct.Struct("<dq")
_decode_change = msgspec.msgpack.Decoder(IndexChange).decode


@dataclass(frozen=True, slots=True)
class Neighborhood:
    users: Numbers  # nearest first
    expires_at: float
    expires_at_change: int  # of the index, counted since the beginning

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(unpacked(data[_HEADER.size :]), *_HEADER.unpack_from(data))

    def to_bytes(self) -> bytes:
        return _HEADER.pack(self.expires_at, self.expires_at_change) + packed(self.users)


@dataclass(frozen=True, slots=True)
class IndexChanges:
    users: Numbers | None  # whom to look at again; None if that is everyone
    bookmark: Bookmark
    more: bool
    last_user: int
    count: int  # changes since the beginning


@dataclass(frozen=True, slots=True)
class Candidates:
    """Users who have a like and a picture of their own, and so may serve as neighbors."""

    numbers: list[int]
    names: list[str]
    codes: Codes


class Neighborhoods:
    """For one index, since it remembers which pictures that has left out as default avatars."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._settings = database.settings
        self._records = Records(database)
        self._generic: set[str] = set()

    async def changes(self, bookmark: Bookmark | None) -> IndexChanges:
        entries, end, last_user, count = await self._database.read(
            INDEX_JOURNAL.read_after(bookmark),
            INDEX_JOURNAL.read_end(),
            ("HGET", keys.SWITCHES.key(), "users"),
            ("HGET", keys.META.key(), "index_changes"),
        )
        counters, last = (int(last_user or 0), int(count or 0)), INDEX_JOURNAL.end(end)
        if not (followed := INDEX_JOURNAL.changes(bookmark, entries)):
            self._generic.clear()
            return IndexChanges(None, last, False, *counters)
        changes = list(map(_decode_change, filter(None, followed[0])))
        users = [user for change in changes for user in change.users]
        users += await self._sharers_affected({p for change in changes for p in change.pictures})
        return IndexChanges(numbers(users), followed[1], followed[1] != last, *counters)

    async def candidates(self, among: Numbers) -> Candidates:
        names = filter(None, await self._records.names_of(among))
        wanted, records = set(among.tolist()), await self._records.read(set(names), [PICTURE])
        liking = [r for r in records if r.account and r.own.likes and r.own.number in wanted]
        pictured = {each: codes for each in liking if (codes := self._codes_of(each))}
        digests = list(map(picture_digest, pictured.values()))
        self._generic |= (generic := await generic_among(self._database, digests))
        usable = [
            each for each, digest in zip(pictured, digests, strict=True) if digest not in generic
        ]
        usable.sort(key=lambda record: record.own.number)
        rows = np.frombuffer(b"".join(map(pictured.__getitem__, usable)), np.uint8)
        return Candidates(
            [record.own.number for record in usable],
            [record.name for record in usable],
            rows.reshape(len(usable), -1 if usable else 0),
        )

    async def pictured(self, user: str) -> Record | None:
        """None if the user has no picture that says something about them."""
        record = await self._records.read_one(user, [PICTURE])
        codes = self._codes_of(record)
        return record if codes and not await is_generic(self._database, codes) else None

    async def save(self, record: Record, neighborhood: Neighborhood) -> None:
        """Unless the picture has changed since it was read. If it is lost, it is found again."""
        saving = Transaction(("HSET", record.key, NEIGHBORHOOD, neighborhood.to_bytes()))
        await self._database.run(saving.only_if(record[PICTURE], "HGET", record.key, PICTURE))

    def _codes_of(self, record: Record) -> bytes:
        picture = record.picture
        return picture.codes if picture.descriptor == self._settings.descriptor else b""

    async def _sharers_affected(self, pictures: set[str]) -> list[int]:
        """The users of those pictures that have become default avatars, or stopped being one."""
        generic = await generic_among(self._database, pictures)
        flipped = generic ^ (self._generic & pictures)
        sharers = await self._database.ask(*(("SMEMBERS", keys.SHARERS.key(p)) for p in flipped))
        self._generic ^= flipped
        return [int(user) for users in sharers for user in users]
