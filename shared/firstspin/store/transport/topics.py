"""The stream behind each topic. In cluster mode it is an outbox, which is relayed to Kafka."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import msgspec

from firstspin.events import LISTENING_EVENTS, Topic
from firstspin.store import Database, keys
from firstspin.store.transactions import Command, Transaction


class Cursor(NamedTuple):
    entry_id: str
    count: int  # type: ignore[assignment]  # of entries up to it, which gives the lag

    @classmethod
    def parse(cls, text: str) -> Self:
        entry_id, count = text.split()
        return cls(entry_id, int(count))

    def __str__(self) -> str:
        return f"{self.entry_id} {self.count}"


BEFORE_ALL = Cursor("0-0", 0)


class Outgoing(NamedTuple):
    """An event that a service wants committed along with a change of state."""

    topic: Topic[Any]
    key: object
    event: msgspec.Struct

    def command(self) -> Command:
        return _append(self.topic.name, str(self.key).encode(), msgspec.json.encode(self.event))


def stream_of(topic: str) -> str:
    return (keys.INTAKE_TOPIC if topic == LISTENING_EVENTS.name else keys.TOPIC).key(topic)


def _append(topic: str, key: bytes, value: bytes) -> Command:
    return ("XADD", stream_of(topic), "*", "k", key, "v", value)


def _in_order(entry_id: str) -> tuple[int, ...]:
    return tuple(map(int, entry_id.split("-")))


def _first_after(entry_id: str) -> str:
    time, sequence = _in_order(entry_id)
    return f"{time}-{sequence + 1}"


class TopicStreams:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def append(
        self, topic: str, records: Sequence[tuple[bytes, bytes]], confirm: bool
    ) -> None:
        """All of the records, or none."""
        write = self._database.commit if confirm else self._database.write
        await write(Transaction(*(_append(topic, key, value) for key, value in records)))

    async def read(
        self, topic: str, after: Cursor, count: int, wait_seconds: float
    ) -> list[tuple[bytes, list[bytes]]]:
        """(entry id, [_, key, _, value]) of the next entries, as soon as there is one."""
        stream = stream_of(topic)
        reply = await self._database.command(
            b"XREAD",  # as bytes, which spares a dictionary for each entry
            *("COUNT", count, "BLOCK", round(wait_seconds * 1000)),
            *("STREAMS", stream, after.entry_id),
            on=self._database.servers.primary_of(stream),
        )
        return reply[0][1] if reply else []

    async def start(self, topic: str) -> Cursor:
        end, length = await self._extent(topic)
        return Cursor("0-0", end.count - length)

    async def end(self, topic: str) -> Cursor:
        return (await self._extent(topic))[0]

    async def trim(self, topic: str, through: Cursor) -> bool:
        """Drop the entries up to this one that every shared subscription has read. True if all."""
        positions = await self._database.command("HGETALL", keys.POSITIONS.key())
        readers = [
            Cursor.parse(position.decode())
            for name, position in positions.items()
            if name.startswith(f"{topic}/".encode())
        ]
        last = min((each.entry_id for each in [through, *readers]), key=_in_order)
        await self.drop_through(topic, last)
        return last == through.entry_id

    async def drop_through(self, topic: str, entry_id: str) -> None:
        await self._database.command("XTRIM", stream_of(topic), "MINID", _first_after(entry_id))

    async def size_in_bytes(self, topics: Sequence[str]) -> int:
        streams = [stream_of(topic) for topic in topics]
        lengths = await self._database.run(*(Transaction(("XLEN", each)) for each in streams))
        sizes = [
            await self._database.command("MEMORY USAGE", stream)
            for stream, length in zip(streams, lengths, strict=True)
            if length != [0]
        ]
        return sum(filter(None, sizes))

    async def _extent(self, topic: str) -> tuple[Cursor, int]:
        """The end, and how many entries are kept."""
        stream = stream_of(topic)
        if not await self._database.command("EXISTS", stream):
            return BEFORE_ALL, 0
        info = await self._database.command("XINFO STREAM", stream)
        return Cursor(info["last-generated-id"].decode(), info["entries-added"]), info["length"]
