"""What the brokers hold: which topics exist, and where each partition starts and ends."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import TopicAlreadyExistsError, for_code

from firstspin.bus.kafka.connection import Connection, stop
from firstspin.bus.kafka.metadata import Description, describe
from firstspin.errors import InputError, UnavailableError
from firstspin.events import TOPICS

DAY_MS = 86_400_000


class Extent(NamedTuple):
    topic_id: str
    start: int
    end: int


class Brokers:
    def __init__(self, connection: Connection, reader: AIOKafkaConsumer) -> None:
        self._connection = connection
        self._reader = reader
        self._spares: list[AIOKafkaConsumer] = []
        self.own_topics = [connection.settings.prefix + topic.name for topic in TOPICS]

    async def describe(self, topics: Collection[str]) -> dict[str, Description]:
        try:
            async with self._connection.request():
                # aiokafka has no public way to send a request of one's own on a consumer's client.
                return await describe(self._reader._client, topics)
        except NotImplementedError:
            raise InputError("The brokers give no topic ids: Kafka 2.8 is needed.") from None

    async def missing(self, topics: Collection[str]) -> list[str]:
        existing = await self.describe(topics)
        return [topic for topic in topics if topic not in existing]

    async def extents(self, topics: Collection[str]) -> dict[TopicPartition, Extent]:
        """Where each partition of these topics starts and ends. Missing topics are left out."""
        ids = {
            TopicPartition(topic, index): description.id
            for topic, description in (await self.describe(topics)).items()
            for index in range(description.partitions)
        }
        async with self._connection.request():
            starts = await self._reader.beginning_offsets(list(ids))
            ends = await self._reader.end_offsets(list(ids))
        return {each: Extent(ids[each], starts[each], ends[each]) for each in ids}

    async def first_between(
        self, partition: TopicPartition, start: int, end: int
    ) -> ConsumerRecord | None:
        """The first record from offset `start` until just before `end`.

        There may be none, since compaction and transactions leave offsets that hold no record.
        """
        async with self._spare_reader() as reader, self._connection.request():
            reader.assign([partition])
            reader.seek(partition, start)
            while await reader.position(partition) < end:
                if fetched := await reader.getmany(timeout_ms=20, max_records=1):
                    record = fetched[partition][0]
                    return record if record.offset < end else None
        return None

    @asynccontextmanager
    async def _spare_reader(self) -> AsyncIterator[AIOKafkaConsumer]:
        """Lends a reader. It is kept for reuse, since every transaction leaves a gap to check."""
        is_new = not self._spares
        options = {"auto_offset_reset": "none", "fetch_max_wait_ms": 10}
        reader = self._connection.reader(None, **options) if is_new else self._spares.pop()
        try:
            if is_new:
                async with self._connection.request():
                    await reader.start()
            yield reader
        except BaseException:
            await stop(reader)
            raise
        reader.unsubscribe()
        self._spares.append(reader)

    async def close(self) -> None:
        await asyncio.gather(*map(stop, self._spares))

    async def create_own_topics(self) -> list[str]:
        """Create the missing ones, and return their names."""
        if not (missing := await self.missing(self.own_topics)):
            return []
        settings = self._connection.settings
        retention_ms = round(settings.retention_days * DAY_MS)
        # Only a closed segment is deleted, so one must close often enough for erasure.
        config = {"retention.ms": str(retention_ms), "segment.ms": str(min(retention_ms, DAY_MS))}
        admin = AIOKafkaAdminClient(**self._connection.options())
        try:
            async with self._connection.request():
                await admin.start()
                broker_count = len((await admin.describe_cluster())["brokers"])
                copies = settings.replication or min(3, broker_count)
                config["min.insync.replicas"] = str(max(1, copies - 1))
                response = await admin.create_topics(
                    [NewTopic(name, settings.partitions, copies, None, config) for name in missing]
                )
        finally:
            await admin.close()
        for name, code, reason in response.topic_errors:
            if code and code != TopicAlreadyExistsError.errno:  # another service was faster
                kind = UnavailableError if for_code(code).retriable else InputError
                raise kind(f"Kafka did not create the topic {name}: {reason}")
        async with self._connection.request():
            while await self.missing(missing):
                await asyncio.sleep(0.05)
        return missing


@asynccontextmanager
async def open_brokers(connection: Connection) -> AsyncIterator[Brokers]:
    await connection.check()
    reader = connection.reader()
    async with connection.started(reader):
        brokers = Brokers(connection, reader)
        try:
            yield brokers
        finally:
            await brokers.close()
