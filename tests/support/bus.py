"""A bus in the test's own process, with handlers that note what they are given."""

import asyncio
import time
from contextlib import AsyncExitStack, asynccontextmanager
from copy import copy
from functools import partial

import msgspec

from firstspin.bus import Subscription
from firstspin.bus.consumer import Consumer
from firstspin.bus.kafka import kafka_bus
from firstspin.bus.streams import StreamsBus
from firstspin.events import DEAD_LETTERS
from firstspin.settings.kafka import KafkaSettings
from firstspin.store.transport.positions import Positions
from firstspin.telemetry import Metrics
from firstspin_services.runner.host import running
from tests.support.kafka import new_prefix


async def soon(check, seconds=90):
    """Poll until `check`, which may be a coroutine function, returns something true."""
    deadline = time.monotonic() + seconds
    while not (await result if asyncio.iscoroutine(result := check()) else result):
        assert time.monotonic() < deadline, "it did not happen in time"
        await asyncio.sleep(0.02)


def event(user):
    """Valid on both inbound topics."""
    return msgspec.json.encode({"user": user, "artist": "Low"})


class Replica:
    """A running subscription. `before` sees each batch first, and may wait or raise."""

    def __init__(self, lane, topic, service, broadcast, before):
        self.batches, self._before = [], before
        subscription = Subscription(topic, self._handle, broadcast)
        self.consumer = Consumer(subscription, lane.bus, Positions(lane.database), Metrics(service))
        self.stack = AsyncExitStack()
        self.stop = self.stack.aclose

    async def _handle(self, batch):
        if self._before:
            await self._before(batch)
        self.batches.append(batch)

    @property
    def events(self):
        return [each for batch in self.batches for each in batch.events]

    @property
    def users(self):
        return [each.user for each in self.events]

    async def has(self, count):
        await soon(lambda: len(self.events) >= count)

    async def is_caught_up(self):
        """Wait for a report, made from now on, that nothing is left."""
        self.consumer.lag = -1
        await soon(lambda: self.consumer.lag == 0)


class Lane:
    """One topic of one bus."""

    def __init__(self, database, bus, topic, kafka=None, prefix=""):
        self.database, self.bus, self.topic = database, bus, topic
        self.kafka, self.name = kafka, prefix + topic.name
        self.replicas = []

    async def send(self, *users, key=None):
        records = [(key or str(user).encode(), event(user)) for user in users]
        await self.bus.send(self.topic, records)

    async def start(
        self, service="reader", *, topic=None, broadcast=False, before=None, wait=True, gives=()
    ):
        replica = Replica(self, topic or self.topic, service, broadcast, before)
        job = asyncio.create_task(self._run(replica.consumer, gives))

        async def finish():
            job.cancel()
            await asyncio.wait([job])
            assert job.cancelled(), job.exception()

        replica.stack.push_async_callback(finish)
        self.replicas.append(replica)
        if wait:
            await soon(lambda: replica.consumer.seconds_without_progress < 60 or job.done())
        return replica

    async def dead_letters(self):
        return await self.start("operator", topic=DEAD_LETTERS, broadcast=True)

    async def _run(self, consumer, gives):
        async with running([partial(self.bus.run, [consumer], gives)]):
            await asyncio.Future()


@asynccontextmanager
async def open_lane(database, topic, kafka=None, address=None, **settings):
    """On Kafka if a broker is given, and otherwise on Redis Streams."""
    async with AsyncExitStack() as stack:
        if kafka:
            quick = {"prefix": new_prefix(), "partitions": 2, "session_timeout": 4, "timeout": 20}
            settings = KafkaSettings(**quick | settings)
            database = on(address or kafka.address, database)
            bus = await stack.enter_async_context(kafka_bus(database, settings))
            lane = Lane(database, bus, topic, kafka, settings.prefix)
        else:
            lane = Lane(database, StreamsBus(database), topic)
        try:
            yield lane
        finally:
            await asyncio.gather(*(replica.stop() for replica in lane.replicas))


def on(brokers, database):
    same = copy(database)
    same.settings = database.settings.model_copy(update={"kafka_brokers": brokers})
    return same
