"""Reads format 1's keys, which nothing may be writing. An export's keys are put in Redis first."""

import struct
from collections.abc import AsyncIterator, Iterable
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from firstspin.store import Database
from firstspin.store.backup.format_1.values import (
    HISTORY_ROW,
    Coverage,
    OldArtist,
    OldModel,
    OldUser,
    Picture,
    RecentTrack,
    Title,
    Token,
    UnreadEvent,
)

PREFIX = "fs:"
CATALOG_FIELDS = ("listed", "city", "tags", "shows", "playable", "withdrawn")
MARKS_A_SHARD = 400
USERS_A_PAGE = 100
ARTISTS_A_PAGE = 1_000
EVENTS_A_PAGE = 50

# A user's number, how many marks they have, three times that only sped counting up, and when an
# earlier user of that name was erased.
_ACCOUNT = struct.Struct("<iIIIId")
_COVERAGE = struct.Struct("<II")
_RECENT = struct.Struct("<IHI")
# The bytes of a MessagePack integer, by its first byte. Any other first byte is the whole number.
_WIDTHS = {0xCC: 2, 0xCD: 3, 0xCE: 5, 0xCF: 9, 0xD0: 2, 0xD1: 3, 0xD2: 5, 0xD3: 9}


class Format1:
    def __init__(self, database: Database, prefix: str = PREFIX) -> None:
        self._database = database
        self._prefix = prefix

    def key(self, *parts: object) -> str:
        return self._prefix + ":".join(map(str, parts))

    async def meta(self) -> dict[str, str]:
        """The format, counters and switches. Empty if there is no data."""
        fields = await self._database.command("HGETALL", self.key("meta"))
        return {name.decode(): value.decode() for name, value in fields.items()}

    async def artists(self) -> list[OldArtist]:
        """By number."""
        names, ids = await self._by_number("artist-names"), await self._by_number("artist-ids")
        catalog = {field: await self._by_number("catalog", field) for field in CATALOG_FIELDS}
        numbers, artists = sorted(names), []
        for start in range(0, len(numbers), ARTISTS_A_PAGE):
            page = numbers[start : start + ARTISTS_A_PAGE]
            tracks = await self._each(("HGETALL", self.key("tracks", n)) for n in page)
            artists += [
                OldArtist(
                    number,
                    names[number].decode(),
                    ids[number].decode() if number in ids else None,
                    {
                        field: values[number]
                        for field, values in catalog.items()
                        if number in values
                    },
                    [_title(stored, plays) for stored, plays in titles.items()],
                )
                for number, titles in zip(page, tracks, strict=True)
            ]
        return artists

    async def identities(self) -> dict[str, int]:
        """The artist that each id and each folded name stood for."""
        return {name.decode(): int(number) async for name, number in self.fields("artists")}

    async def users(self) -> AsyncIterator[OldUser]:
        """By number."""
        last = int((await self.meta()).get("users", 0))
        for first in range(1, last + 1, USERS_A_PAGE):
            numbers = range(first, first + USERS_A_PAGE)
            profiles = await self._each(("HGETALL", self.key("u", n)) for n in numbers)
            for number, profile in zip(numbers, profiles, strict=True):
                if b"name" in profile:
                    yield await self._user(number, profile)

    async def models(self) -> AsyncIterator[OldModel]:
        """Oldest first. An export that was made during a fit may name one that it lacks."""
        for version, fitted_on in sorted((await self._by_number("models")).items()):
            key = self.key("model", version)
            if length := await self._database.command("LLEN", key):
                chunks = [await self._database.command("LINDEX", key, at) for at in range(length)]
                yield OldModel(version, fitted_on, chunks)

    async def unread(self, topic: str) -> AsyncIterator[UnreadEvent]:
        """The events that some service has yet to read, or that wait to be relayed to Kafka."""
        positions = [
            position.split()[0].decode()
            async for name, position in self.fields("positions")
            if name.startswith(f"{topic}/".encode())
        ]
        after = min(positions, key=lambda entry_id: [*map(int, entry_id.split("-"))], default="0-0")
        stream = self.key("topic", topic)
        while entries := await self._database.command(
            "XRANGE", stream, f"({after}", "+", "COUNT", EVENTS_A_PAGE
        ):
            for entry_id, fields in entries:
                after = entry_id.decode()
                yield UnreadEvent(after, fields[b"k"], fields[b"v"])

    async def fields(self, *parts: object) -> AsyncIterator[tuple[bytes, bytes]]:
        """Of any hash, such as `erased`, `imports` and `positions`."""
        async for page in self._database.scan_hash(self.key(*parts)):
            for pair in page.items():
                yield pair

    async def _user(self, number: int, profile: dict[bytes, bytes]) -> OldUser:
        name = profile[b"name"]
        account, group, pixels, plays, totals, opinions, sealed, *strings = await self._each(
            [
                ("HGET", self.key("users"), name),
                ("HGET", self.key("groups"), struct.pack("<i", number)),
                ("HGET", self.key("pending"), number),
                *(("HGETALL", self.key(family, number)) for family in "ptx"),
                ("LRANGE", self.key("o", number), 0, -1),
                *(("GET", self.key(family, number)) for family in "hrci"),
            ]
        )
        history, recent, codes, thumbnail = (value or b"" for value in strings)
        _, marks, *_, erased_at = _ACCOUNT.unpack(account)
        picture = token = None
        if b"uploaded" in profile:
            versions = int(profile[b"uploaded"]), int(profile.get(b"described", 0))
            descriptor = profile.get(b"descriptor", b"").decode()
            picture = Picture(*versions, descriptor, codes, thumbnail, pixels or b"")
        if b"token" in profile:
            token = Token(profile[b"token"].decode(), float(profile[b"token_at"]))
        return OldUser(
            number=number,
            name=name.decode(),
            erased_at=erased_at,
            plays={int(artist): int(count) for artist, count in plays.items()},
            totals={int(a): Coverage(*_COVERAGE.unpack(packed)) for a, packed in totals.items()},
            history=_history(b"".join([*sealed, history])),
            marks=await self._marks(number, marks),
            recent=[RecentTrack(*track) for track in _RECENT.iter_unpack(recent)],
            opinions={int(artist): int(opinion) for artist, opinion in opinions.items()},
            picture=picture,
            token=token,
            group=group and group.decode(),
            city=profile[b"city"].decode() if b"city" in profile else None,
        )

    async def _marks(self, user: int, count: int) -> NDArray[np.int64]:
        shards = 1
        while count > MARKS_A_SHARD * shards:
            shards *= 2
        sets = await self._each(("SMEMBERS", self.key("m", user, n)) for n in range(shards))
        return np.sort(np.fromiter(map(int, chain.from_iterable(sets)), np.int64))

    async def _by_number(self, *parts: object) -> dict[int, bytes]:
        return {int(number): value async for number, value in self.fields(*parts)}

    async def _each(self, commands: Iterable[tuple[Any, ...]]) -> list[Any]:
        return await self._database.ask(*commands)


def _title(stored: bytes, plays: bytes) -> Title:
    title, operator_id = stored.decode().split("\0")
    return Title(title, operator_id, int(plays))


def _history(packed: bytes) -> NDArray[np.void]:
    """From MessagePack integers: an artist, then the seconds since the listen before."""
    at = count = 0
    while at < len(packed):
        at += _WIDTHS.get(packed[at], 1)
        count += 1
    as_array = b"\xdd" + count.to_bytes(4) + packed
    values = np.array(msgspec.msgpack.decode(as_array), np.int64)
    values[1::2] = values[1::2].cumsum()
    return values.view(HISTORY_ROW)
