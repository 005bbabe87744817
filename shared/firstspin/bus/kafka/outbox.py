"""Moves to Kafka the events that services commit to Redis along with their state."""

import asyncio
from functools import partial
from typing import Any, NoReturn

from firstspin.bus import Bus
from firstspin.bus.cancelling import raise_if_cancelled
from firstspin.events import Topic
from firstspin.retry import until_it_works
from firstspin.store import Database
from firstspin.store.transport.leases import Lease
from firstspin.store.transport.topics import BEFORE_ALL, TopicStreams

BATCH_RECORDS = 200
POLL_SECONDS = 0.5  # how often an idle relay renews its lease; an entry wakes it at once


async def relay(database: Database, bus: Bus, topic: Topic[Any]) -> NoReturn:
    """An entry is dropped once Kafka has it, so a crash in between only repeats it."""
    streams = TopicStreams(database)

    async def forward(lease: Lease) -> None:
        raise_if_cancelled()
        if not await lease.hold():
            await asyncio.sleep(POLL_SECONDS)
        elif entries := await streams.read(topic.name, BEFORE_ALL, BATCH_RECORDS, POLL_SECONDS):
            await bus.send(topic, [(key, value) for _, (_, key, _, value) in entries])
            await streams.drop_through(topic.name, entries[-1][0].decode())

    async with Lease(database, f"outbox/{topic.name}") as lease:
        while True:
            await until_it_works(partial(forward, lease))
