"""A faust agent for each shared subscription.

Its driver hands over each fetch as one event, so a batch needs no timer and no work per record.
faust's acknowledgements are off: it would commit past a record whose handler failed.

faust has no public way to pass on a whole fetch, or to use a consumer that is configured here. So
the classes below override private methods of its driver, and pyproject.toml pins its minor version.
"""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any, cast

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage

from firstspin.bus.kafka.connection import Connection, stop
from firstspin.bus.kafka.feed import Feed
from firstspin.errors import UnavailableError

FAUST_LOG = logging.getLogger("faust")  # a subclass would log as this module, and at its level


async def run_agent(connection: Connection, group: str, feed: Feed) -> None:
    """Until cancelled. Raises UnavailableError if faust gives up."""
    with TemporaryDirectory(prefix="firstspin-") as folder:
        app = _App(connection, group, folder)
        reader = cast(_Consumer, app.consumer)

        async def deliver(fetches: faust.StreamT[Any]) -> None:
            async for partition, records in fetches:
                await feed.take(reader, partition, records)

        @app.on_partitions_revoked.connect
        async def leave(*_: object, **__: object) -> None:
            feed.assign(None)

        @app.on_rebalance_complete.connect
        async def join(*_: object, **__: object) -> None:
            feed.assign([TopicPartition(*each) for each in reader.assignment()])

        app.agent(app.topic(*feed.topics, value_serializer="raw", acks=False))(deliver)
        watching = asyncio.create_task(feed.watch(reader))
        serving = asyncio.create_task(_serve(app))
        try:
            done, _ = await asyncio.wait([watching, serving], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            watching.cancel()
            serving.cancel()
            await asyncio.wait([watching, serving])
            await app.stop()


async def _serve(app: faust.App) -> None:
    with suppress(KafkaError):
        await app.start()
        await app.wait_until_stopped()
    raise UnavailableError(f"The agent {app.conf.id} has stopped: {app.crash_reason}")


class _App(faust.App):
    logger = FAUST_LOG

    def __init__(self, connection: Connection, group: str, folder: str) -> None:
        super().__init__(
            group,
            loop=asyncio.get_running_loop(),
            datadir=folder,
            web_enabled=False,
            topic_disable_leader=True,
            topic_allow_declare=False,
            stream_buffer_maxsize=1,  # what waits stays in Kafka, and comes as one batch
            stream_wait_empty=False,
            stream_recovery_delay=0,
        )
        self.connection = connection
        self.boot_strategy.enable_kafka_producer = False
        self.transport = _Transport(self.conf.broker_consumer, self, loop=self.loop)


class _Thread(driver.AIOKafkaConsumerThread):
    logger = FAUST_LOG

    def _create_consumer(self, loop: asyncio.AbstractEventLoop) -> AIOKafkaConsumer:
        return cast(_App, self.app).connection.reader(self.app.conf.id)

    async def on_thread_stop(self) -> None:
        if self._consumer:
            await stop(self._consumer)
        await super().on_thread_stop()

    async def move(self, partition: TopicPartition, offset: int) -> None:
        if partition in (consumer := self._ensure_consumer()).assignment():
            consumer.seek(partition, offset)


class _Consumer(driver.Consumer):
    logger = FAUST_LOG
    _thread: _Thread

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def perform_seek(self) -> None:
        """Nothing is committed, and the feed seeks by itself."""

    async def seek(self, partition: TopicPartition, offset: int) -> None:
        await self._thread.call_thread(self._thread.move, partition, offset)

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        fetched = await super()._getmany(active_partitions, timeout)
        return {partition: [records] for partition, records in fetched.items()}

    def _to_message(self, tp: TP, record: Sequence[ConsumerRecord]) -> ConsumerMessage:
        message = super()._to_message(tp, record[0])
        message.offset = 0  # or faust would drop what is read again after a seek
        message.key, message.value = None, (tp, record)  # type: ignore[assignment]
        return message

    def on_buffer_full(self, tp: TP) -> None:
        """faust would pause the partition for a second. Its full queue holds it back anyway."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """The feed watches for stalls."""


class _Transport(driver.Transport):
    Consumer = _Consumer
