"""The subscriptions that aiokafka reads by itself: the listens, and broadcasts."""

import asyncio
from collections.abc import Iterable
from functools import partial
from typing import Any, NoReturn

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from firstspin.bus.cancelling import raise_if_cancelled
from firstspin.bus.consumer import Consumer
from firstspin.bus.kafka.brokers import Brokers
from firstspin.bus.kafka.connection import Connection
from firstspin.bus.kafka.feed import CHECK_SECONDS, Feed, as_records
from firstspin.errors import UnavailableError
from firstspin.retry import every, until_it_works


async def run_member(connection: Connection, group: str, feed: Feed) -> None:
    """Share a feed's partitions with the rest of a group, until cancelled."""
    reader = connection.reader(group)
    member = _Member(reader, feed)
    async with connection.started(reader), asyncio.TaskGroup() as tasks:
        reader.subscribe(feed.topics, listener=member)
        tasks.create_task(feed.watch(member))
        while True:
            for partition, records in await until_it_works(partial(_fetch, reader)):
                await feed.take(member, partition, records)


async def run_broadcast(
    connection: Connection, brokers: Brokers, topic: str, consumer: Consumer[Any]
) -> NoReturn:
    """Read every partition from its present end, in no group."""
    reader = connection.reader()
    reader.subscribe([topic])

    async def report() -> None:
        extents = await brokers.extents([topic])
        if not extents or not extents.keys() <= reader.assignment():
            raise UnavailableError(f"The topic {topic} is not being read.")
        async with connection.request():
            lags = [extent.end - await reader.position(each) for each, extent in extents.items()]
        if not delivering.locked():
            consumer.report(sum(max(0, lag) for lag in lags))

    delivering = asyncio.Lock()
    async with connection.started(reader), asyncio.TaskGroup() as tasks:
        tasks.create_task(every(CHECK_SECONDS, report))
        while True:
            fetched = await until_it_works(partial(_fetch, reader))
            if records := [record for each in fetched for record in as_records(*each)]:
                async with delivering:
                    await consumer.deliver(records, None)


async def _fetch(reader: AIOKafkaConsumer) -> list[tuple[TopicPartition, list[ConsumerRecord]]]:
    """Returns as soon as there is a record."""
    raise_if_cancelled()
    try:
        return list((await reader.getmany(timeout_ms=5000)).items())
    except KafkaError as error:
        raise UnavailableError(f"Kafka cannot be read: {error}") from None


class _Member(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, reader: AIOKafkaConsumer, feed: Feed) -> None:
        self._reader = reader
        self._feed = feed

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self._feed.assign(None)

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._feed.assign(list(assigned))

    async def seek(self, partition: TopicPartition, offset: int) -> None:
        if partition in self._reader.assignment():
            self._reader.seek(partition, offset)
