"""Gives a shared subscription each partition's records in order, from the position in Redis.

A reader is trusted with nothing: it may repeat, drop or withhold records. Repeats are left out,
and whenever it is found to be past the position, it is sent back there.
"""

import asyncio
import logging
import time
from bisect import bisect_left
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, NoReturn, Protocol

from aiokafka import ConsumerRecord, TopicPartition

from firstspin.bus import Record
from firstspin.bus.cancelling import raise_if_cancelled
from firstspin.bus.consumer import Consumer
from firstspin.bus.kafka.brokers import Brokers, Extent
from firstspin.errors import UnavailableError
from firstspin.retry import until_it_works
from firstspin.store.transport.positions import Position, PositionMovedError, Positions

CHECK_SECONDS = 1.0
FRAME_BYTES = 5  # a Schema Registry puts a zero byte and the schema's number before the JSON

log = logging.getLogger(__name__)


class Bookmark(NamedTuple):
    """The next offset to read, in one incarnation of a topic."""

    topic_id: str
    offset: int

    def __str__(self) -> str:
        return f"{self.topic_id} {self.offset}"


def position_name(service: str, partition: TopicPartition) -> str:
    return f"kafka:{partition.topic}/{service}/{partition.partition}"


async def read_bookmarks(
    positions: Positions, service: str, partitions: Sequence[TopicPartition]
) -> dict[TopicPartition, Bookmark]:
    """The service's bookmark in each of these partitions. Those that have none are left out."""
    stored = await positions.read([position_name(service, each) for each in partitions])
    pairs = ((each, text.split()) for each, text in zip(partitions, stored, strict=True) if text)
    return {each: Bookmark(topic_id, int(offset)) for each, (topic_id, offset) in pairs}


def as_records(partition: TopicPartition, fetched: Sequence[ConsumerRecord]) -> list[Record]:
    log_name = f"{partition.topic}/{partition.partition}"
    return [
        Record(
            each.key or b"",
            value[FRAME_BYTES:] if (value := each.value or b"")[:1] == b"\0" else value,
            each.timestamp / 1000 if each.timestamp > 0 else time.time(),
            f"{log_name}/{each.offset}@{each.timestamp}",
        )
        for each in fetched
    ]


class TopicOptions(NamedTuple):
    """How to read one Kafka topic."""

    decode: Callable[[bytes], Any]
    from_latest: bool = False


class Reader(Protocol):
    """A member of a consumer group, which calls the feed's `assign` and `take`."""

    def seek(self, partition: TopicPartition, offset: int) -> Awaitable[None]:
        """Try to read on from there. The partition may have gone to another replica."""


class Feed:
    def __init__(
        self,
        consumer: Consumer[Any],
        options: Mapping[str, TopicOptions],
        batch_records: int,
        brokers: Brokers,
        positions: Positions,
    ) -> None:
        self.topics = list(options)
        self._consumer = consumer
        self._options = options
        self._batch_records = batch_records
        self._brokers = brokers
        self._positions = positions
        self._assigned: Sequence[TopicPartition] | None = None
        self._reassigned = asyncio.Event()
        self._waiting: dict[TopicPartition, Bookmark] = {}  # behind their end at the last check
        self._is_busy = False

    def assign(self, partitions: Sequence[TopicPartition] | None) -> None:
        """None while this replica is not in its group."""
        self._assigned = partitions
        self._reassigned.set()

    async def take(
        self, reader: Reader, partition: TopicPartition, fetched: Sequence[ConsumerRecord]
    ) -> None:
        """Deliver what is new in one fetch."""
        self._is_busy = True
        try:
            if not await self._deliver(partition, fetched) and (
                bookmark := await self._bookmark(partition)
            ):
                await reader.seek(partition, bookmark.offset)
        finally:
            self._is_busy = False
        raise_if_cancelled()

    async def watch(self, reader: Reader) -> NoReturn:
        """Report progress, and look for lost records and stalls, which no fetch would show."""
        while True:
            is_new = self._reassigned.is_set()
            self._reassigned.clear()
            await until_it_works(partial(self._check, reader, is_new))
            raise_if_cancelled()
            with suppress(TimeoutError):
                async with asyncio.timeout(CHECK_SECONDS):
                    await self._reassigned.wait()

    async def _deliver(self, partition: TopicPartition, fetched: Sequence[ConsumerRecord]) -> bool:
        """Deliver the records from the bookmark on. False if the reader must be sent back there."""
        if (bookmark := await self._bookmark(partition)) is None:
            return False
        if not await self._follows_on(partition, bookmark, fetched[0]):
            return False
        first_new = bisect_left(fetched, bookmark.offset, key=attrgetter("offset"))
        for start in range(first_new, len(fetched), self._batch_records):
            batch = fetched[start : start + self._batch_records]
            before, bookmark = bookmark, Bookmark(bookmark.topic_id, batch[-1].offset + 1)
            try:
                await self._consumer.deliver(
                    as_records(partition, batch),
                    self._step(partition, before, bookmark),
                    self._options[partition.topic].decode,
                )
            except PositionMovedError:
                return False
        return True

    async def _follows_on(
        self, partition: TopicPartition, bookmark: Bookmark, first: ConsumerRecord
    ) -> bool:
        if bookmark.offset > 0 and first.offset <= bookmark.offset:
            return True
        # At 0, the record may also be left over from a topic that has since been made anew.
        with suppress(UnavailableError):
            due = await self._brokers.first_between(partition, bookmark.offset, first.offset + 1)
            return bool(due and (due.offset, due.timestamp) == (first.offset, first.timestamp))
        return False

    async def _check(self, reader: Reader, is_new: bool) -> None:
        if (partitions := self._assigned) is None:
            return
        # Bookmarks are read first, so one is past its partition's end only if records are gone.
        bookmarks = await read_bookmarks(self._positions, self._consumer.service, partitions)
        extents = await self._brokers.extents(self.topics)
        if missing := set(self.topics) - {each.topic for each in extents}:
            raise UnavailableError(f"The topic {min(missing)} does not exist.")
        lag, waiting, is_stalled = 0, {}, False
        for partition in filter(extents.__contains__, partitions):
            extent, stored = extents[partition], bookmarks.get(partition)
            with suppress(PositionMovedError):
                bookmark = stored or await self._open(partition, extents)
                bookmark = await self._skip_what_is_gone(partition, bookmark, extent)
                if self._waiting.get(partition) == bookmark and not self._is_busy:
                    is_stalled |= await self._unstick(reader, partition, bookmark, extent)
                elif is_new or bookmark != stored:
                    await reader.seek(partition, bookmark.offset)
                if bookmark.offset < extent.end:
                    waiting[partition] = bookmark
                    lag += extent.end - bookmark.offset
        self._waiting = waiting
        if self._is_busy or is_stalled:
            self._consumer.lag = lag
        else:
            self._consumer.report(lag)

    async def _unstick(
        self, reader: Reader, partition: TopicPartition, bookmark: Bookmark, extent: Extent
    ) -> bool:
        """Deal with a partition that is behind its end, and has not moved since the last check.

        If the offsets in between hold no record, the bookmark moves past them. Otherwise the
        reader is sent back, and the result is True.
        """
        if not await self._brokers.first_between(partition, bookmark.offset, extent.end):
            await self._move(partition, bookmark, Bookmark(bookmark.topic_id, extent.end))
            return False
        name = position_name(self._consumer.service, partition)
        log.warning("reading again", extra={"position": name, "offset": bookmark.offset})
        await reader.seek(partition, bookmark.offset)
        return True

    async def _open(
        self, partition: TopicPartition, extents: Mapping[TopicPartition, Extent]
    ) -> Bookmark:
        extent, service = extents[partition], self._consumer.service
        offset = extent.start
        if self._options[partition.topic].from_latest:
            # A partition that is added later is read whole.
            count = str(sum(each.topic == partition.topic for each in extents))
            at_first = await self._positions.open(f"kafka:{partition.topic}/{service}", count)
            offset = extent.end if partition.partition < int(at_first) else offset
        bookmark = Bookmark(extent.topic_id, offset)
        stored = await self._positions.open(position_name(service, partition), str(bookmark))
        if stored != str(bookmark):
            raise PositionMovedError
        return bookmark

    async def _skip_what_is_gone(
        self, partition: TopicPartition, bookmark: Bookmark, extent: Extent
    ) -> Bookmark:
        if bookmark.topic_id != extent.topic_id:
            loss = "The topic was made anew, and any records of the old one from here on are lost."
        elif bookmark.offset > extent.end:
            loss = f"The partition was cut back to offset {extent.end}, so it is read again."
        elif bookmark.offset < extent.start:
            first, last = bookmark.offset, extent.start - 1
            loss = f"Kafka deleted offsets {first} to {last} before they were read."
        else:
            return bookmark
        place = f"{partition.topic}/{partition.partition}/{bookmark.offset}"
        await self._consumer.dead_letter(Record(b"", b"", time.time(), place), loss)
        return await self._move(partition, bookmark, Bookmark(extent.topic_id, extent.start))

    async def _bookmark(self, partition: TopicPartition) -> Bookmark | None:
        read = partial(read_bookmarks, self._positions, self._consumer.service, [partition])
        return (await until_it_works(read)).get(partition)

    async def _move(self, partition: TopicPartition, before: Bookmark, after: Bookmark) -> Bookmark:
        await self._positions.advance(self._step(partition, before, after))
        return after

    def _step(self, partition: TopicPartition, before: Bookmark, after: Bookmark) -> Position:
        return Position(position_name(self._consumer.service, partition), str(before), str(after))
