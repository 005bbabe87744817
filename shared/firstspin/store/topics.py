"""The stream behind each topic. In cluster mode it is an outbox, which is relayed to Kafka."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self

from firstspin.store import Database, key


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


class TopicStreams:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def append(
        self, topic: str, records: Sequence[tuple[bytes, bytes]], confirm: bool
    ) -> None:
        """All of the records, or none."""
        write = self._database.commit if confirm else self._database.call
        await write("append", topic, *chain.from_iterable(records))

    async def read(
        self, topic: str, after: Cursor, count: int, wait_seconds: float
    ) -> list[tuple[bytes, list[bytes]]]:
        """(entry id, [_, key, _, value]) of the next entries, as soon as there is one."""
        reply = await self._database.command(
            "XREAD",
            *("COUNT", count, "BLOCK", round(wait_seconds * 1000)),
            *("STREAMS", key("topic", topic), after.entry_id),
        )
        return reply[0][1] if reply else []

    async def start(self, topic: str) -> Cursor:
        _, added, length = await self._database.call("trim", topic, -1)
        return Cursor("0-0", added - length)

    async def end(self, topic: str) -> Cursor:
        return await self.trim(topic, grace_seconds=-1)

    async def trim(self, topic: str, grace_seconds: int) -> Cursor:
        """Drop what is older than the grace and behind every reader. Returns the end."""
        last_id, added, _ = await self._database.call("trim", topic, grace_seconds)
        return Cursor(last_id.decode(), added)

    async def drop_through(self, topic: str, entry_id: str) -> None:
        time, sequence = entry_id.split("-")
        first_kept = f"{time}-{int(sequence) + 1}"
        await self._database.command("XTRIM", key("topic", topic), "MINID", first_kept)

    async def size_in_bytes(self, topics: Sequence[str]) -> int:
        size: int = await self._database.call("topic_bytes", *topics)
        return size
