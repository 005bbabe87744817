"""The bus on Kafka. Kafka shares out the partitions, and Redis says how far each has been read."""

import asyncio
from collections.abc import AsyncIterator, Collection, Coroutine, Sequence
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.errors import MessageSizeTooLargeError

from firstspin.bus.consumer import Consumer
from firstspin.bus.kafka.backlog import Backlog
from firstspin.bus.kafka.brokers import Brokers, open_brokers
from firstspin.bus.kafka.connection import Connection
from firstspin.bus.kafka.feed import Feed, TopicOptions
from firstspin.bus.kafka.outbox import relay
from firstspin.bus.kafka.radio import RadioFormat
from firstspin.bus.kafka.readers import run_broadcast, run_member
from firstspin.errors import InputError, TooLargeError
from firstspin.events import LISTENING_EVENTS, TOPICS, Topic
from firstspin.settings.kafka import KafkaSettings
from firstspin.store import Database
from firstspin.store.transport.positions import Positions
from firstspin.store.transport.topics import TopicStreams

LISTENS_A_BATCH = 50_000
EVENTS_A_BATCH = 200  # few enough that a batch of pictures is no stall


class KafkaBus:
    def __init__(
        self,
        database: Database,
        connection: Connection,
        brokers: Brokers,
        producer: AIOKafkaProducer,
    ) -> None:
        self._database = database
        self._connection = connection
        self._settings = connection.settings
        self._brokers = brokers
        self._producer = producer
        self._positions = Positions(database)
        self._backlog = Backlog(self._positions)

    async def send(self, topic: Topic[Any], records: Sequence[tuple[bytes, bytes]]) -> None:
        name = self._settings.prefix + topic.name
        async with self._connection.request():
            try:
                queued = [await self._producer.send(name, value, key) for key, value in records]
                receipts = await asyncio.gather(*queued)
            except MessageSizeTooLargeError:
                raise TooLargeError(f"A record is larger than the topic {name} allows.") from None
        if topic is LISTENING_EVENTS:
            for receipt, (_, value) in zip(receipts, records, strict=True):
                self._backlog.add(receipt.topic_partition, receipt.offset, len(value))

    async def backlog_bytes(self) -> int:
        outboxes = TopicStreams(self._database).size_in_bytes([topic.name for topic in TOPICS])
        return await outboxes + await self._backlog.size_in_bytes()

    async def run(
        self, consumers: Sequence[Consumer[Any]], given: Collection[Topic[Any]] = ()
    ) -> None:
        async with asyncio.TaskGroup() as tasks:
            for consumer in consumers:
                tasks.create_task(self._follow(consumer))
            # A service relays its own events from Redis to Kafka, so it depends on no other.
            for topic in given:
                tasks.create_task(relay(self._database, self, topic))

    def _follow(self, consumer: Consumer[Any]) -> Coroutine[Any, Any, None]:
        settings = self._settings
        topic = settings.prefix + consumer.topic.name
        if consumer.subscription.broadcast:
            return run_broadcast(self._connection, self._brokers, topic, consumer)

        group = f"{settings.prefix}firstspin.{consumer.service}.{consumer.topic.name}"
        options = {topic: TopicOptions(consumer.topic.decode)}
        if consumer.topic is not LISTENING_EVENTS:
            from firstspin.bus.kafka.agents import run_agent  # faust is slow to import

            feed = Feed(consumer, options, EVENTS_A_BATCH, self._brokers, self._positions)
            return run_agent(self._connection, group, feed)

        if settings.radio_topic:
            from_latest = settings.radio_start == "latest"
            options[settings.radio_topic] = TopicOptions(RadioFormat(settings).decode, from_latest)
        feed = Feed(consumer, options, LISTENS_A_BATCH, self._brokers, self._positions)
        return run_member(self._connection, group, feed)


@asynccontextmanager
async def kafka_bus(
    database: Database, settings: KafkaSettings | None = None
) -> AsyncIterator[KafkaBus]:
    settings = settings or KafkaSettings.read()
    connection = Connection(database.settings, settings)
    async with open_brokers(connection) as brokers:
        await _require_topics(brokers, settings)
        # An idempotent producer would retry for ever, and might deliver a write long after the
        # gateway had refused it. None is needed: a partition has one batch in flight at a time,
        # which keeps the order, and handlers ignore repeats.
        producer = AIOKafkaProducer(**connection.options(acks="all", max_batch_size=256_000))
        async with connection.started(producer):
            yield KafkaBus(database, connection, brokers, producer)


async def _require_topics(brokers: Brokers, settings: KafkaSettings) -> None:
    if radio := settings.radio_topic:
        if radio in brokers.own_topics:
            raise InputError(f"firstspin has a topic {radio} too: set FIRSTSPIN_KAFKA_PREFIX.")
        if await brokers.missing([radio]):
            raise InputError(f"FIRSTSPIN_KAFKA_RADIO_TOPIC is {radio}, which does not exist.")
    if settings.create_topics:
        await brokers.create_own_topics()
    elif missing := await brokers.missing(brokers.own_topics):
        raise InputError(f"The topic {missing[0]} does not exist: run `firstspin topics --create`.")
