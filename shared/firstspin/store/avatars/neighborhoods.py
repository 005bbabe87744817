"""What the picture index is derived from, and the neighborhoods that it finds."""

import struct
from dataclasses import dataclass
from typing import Self

import numpy as np

from firstspin.arrays import Codes, Numbers
from firstspin.store import Database

_HEADER = struct.Struct("<dq")


def unpacked(data: bytes) -> Numbers:
    return np.frombuffer(data, "<i4")


def packed(values: Numbers) -> bytes:
    return values.astype("<i4", copy=False).tobytes()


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
    cursor: bytes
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
    def __init__(self, database: Database) -> None:
        self._call = database.call
        self._kind = (database.settings.descriptor, database.settings.generic_avatar_users)

    async def changes(self, cursor: bytes) -> IndexChanges:
        users, cursor, last_user, count, head = await self._call("index_changes", cursor)
        changed = None if users is None else unpacked(users)
        return IndexChanges(changed, cursor, cursor != head, int(last_user), int(count))

    async def candidates(self, among: Numbers) -> Candidates:
        numbers, names, codes = await self._call("candidates", packed(among), *self._kind)
        rows = np.frombuffer(codes, np.uint8).reshape(len(names), -1 if names else 0)
        return Candidates(unpacked(numbers).tolist(), [name.decode() for name in names], rows)

    async def picture_of(self, user: str) -> Codes | None:
        codes = await self._call("picture_of", user, *self._kind)
        return np.frombuffer(codes, np.uint8) if codes else None

    async def save(self, user: str, codes: Codes, neighborhood: Neighborhood) -> None:
        await self._call("save_neighborhood", user, codes.tobytes(), neighborhood.to_bytes())
