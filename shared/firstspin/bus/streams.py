"""The bus on Redis Streams.

A shared subscription is read by whichever replica holds its lease, from a position kept in Redis.
"""

import asyncio
import time
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from firstspin.bus import Record
from firstspin.bus.cancelling import raise_if_cancelled
from firstspin.bus.consumer import Consumer
from firstspin.events import TOPICS, Topic
from firstspin.retry import until_it_works
from firstspin.store import Database
from firstspin.store.transport.leases import Lease
from firstspin.store.transport.positions import Position, PositionMovedError, Positions
from firstspin.store.transport.topics import Cursor, TopicStreams

POLL_SECONDS = 0.5  # how often an idle reader does its chores; a record wakes it at once
BROADCAST_GRACE_SECONDS = 10  # how long records stay for readers that keep no position
BATCH_BYTES = 6_000_000
MAX_BATCH_RECORDS = 50_000


class StreamsBus:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._streams = TopicStreams(database)
        self._positions = Positions(database)

    async def send(self, topic: Topic[Any], records: Sequence[tuple[bytes, bytes]]) -> None:
        # Only an event from outside is confirmed as stored. After a service sends one of its own,
        # it stores its position, and a full disk makes that step fail.
        await self._streams.append(topic.name, records, confirm=topic.inbound)

    async def backlog_bytes(self) -> int:
        return await self._streams.size_in_bytes([topic.name for topic in TOPICS])

    async def run(
        self, consumers: Sequence[Consumer[Any]], given: Collection[Topic[Any]] = ()
    ) -> None:
        """The store emits straight into these streams, so `given` needs no work."""
        async with asyncio.TaskGroup() as tasks:
            for consumer in consumers:
                follow = self._broadcast if consumer.subscription.broadcast else self._shared
                tasks.create_task(follow(consumer))

    async def _broadcast(self, consumer: Consumer[Any]) -> None:
        reader = _Reader(self._streams, consumer)
        reader.cursor = await until_it_works(partial(self._streams.end, consumer.topic.name))
        while True:
            records, after = await until_it_works(reader.poll)
            if records:
                await consumer.deliver(records, None)
                reader.cursor = after

    async def _shared(self, consumer: Consumer[Any]) -> None:
        name = f"{consumer.topic.name}/{consumer.service}"
        async with Lease(self._database, name) as lease:
            while True:
                raise_if_cancelled()
                with suppress(PositionMovedError):
                    await until_it_works(partial(self._lead, consumer, name, lease))
                    await asyncio.sleep(POLL_SECONDS)

    async def _lead(self, consumer: Consumer[Any], name: str, lease: Lease) -> None:
        """Deliver for as long as this replica holds the lease."""
        reader = _Reader(self._streams, consumer)
        start = await self._streams.start(consumer.topic.name)
        reader.cursor = Cursor.parse(await self._positions.open(name, str(start)))
        await reader.do_chores()
        while await lease.hold():
            records, after = await reader.poll()
            if records:
                await consumer.deliver(records, Position(name, str(reader.cursor), str(after)))
                reader.cursor = after


class _Reader:
    """Reads one stream in batches of a steady size, and keeps it trimmed."""

    cursor: Cursor

    def __init__(self, streams: TopicStreams, consumer: Consumer[Any]) -> None:
        self._streams = streams
        self._consumer = consumer
        self._topic = consumer.topic
        self._count = 16
        self._chores_due = 0.0
        self._ends = deque[tuple[float, Cursor]]()  # where the stream ended, and when
        self._trimmed_through: Cursor | None = None

    async def poll(self) -> tuple[list[Record], Cursor]:
        raise_if_cancelled()
        if not 0 < self._chores_due - time.monotonic() <= POLL_SECONDS:
            await self.do_chores()
        entries = await self._streams.read(self._topic.name, self.cursor, self._count, POLL_SECONDS)
        if not entries:
            return [], self.cursor
        records = [
            Record(key, value, int(entry_id.partition(b"-")[0]) / 1000, entry_id.decode())
            for entry_id, (_, key, _, value) in entries
        ]
        fitting = BATCH_BYTES * len(records) // sum(len(record.value) + 1 for record in records)
        self._count = max(1, min(fitting, 8 * len(records) + 16, MAX_BATCH_RECORDS))
        return records, Cursor(records[-1].place, self.cursor.count + len(records))

    async def do_chores(self) -> None:
        self._chores_due = time.monotonic() + POLL_SECONDS
        end, now = await self._streams.end(self._topic.name), time.monotonic()
        # Entries are aged by when they were seen, since their ids may come from a wrong clock.
        self._ends.append((now, end))
        grace = 0 if self._topic.inbound else BROADCAST_GRACE_SECONDS
        old = None
        while self._ends and abs(now - self._ends[0][0]) >= grace:
            _, old = self._ends.popleft()
        if old and old != self._trimmed_through and await self._streams.trim(self._topic.name, old):
            self._trimmed_through = old
        caught_up = end.entry_id == self.cursor.entry_id
        self._consumer.report(lag=0 if caught_up else max(0, end.count - self.cursor.count))
