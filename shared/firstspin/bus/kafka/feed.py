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
from firstspin.bus.kafka.logs import Extent, Logs
from firstspin.errors import UnavailableError
from firstspin.retry import until_it_works
from firstspin.store.transport.positions import Position, PositionMovedError, Positions

CHECK_SECONDS = 1.0
FRAME_BYTES = 5  # a Schema Registry puts a zero byte and the schema's number before the JSON

log = logging.getLogger(__name__)


class Mark(NamedTuple):
    """The next offset to read, in one incarnation of a topic."""

    topic_id: str
    offset: int

    def __str__(self) -> str:
        return f"{self.topic_id} {self.offset}"


def position_name(service: str, partition: TopicPartition) -> str:
    return f"kafka:{partition.topic}/{service}/{partition.partition}"


async def read_marks(
    positions: Positions, service: str, partitions: Sequence[TopicPartition]
) -> dict[TopicPartition, Mark]:
    """Those that are stored."""
    stored = await positions.read([position_name(service, each) for each in partitions])
    pairs = ((each, text.split()) for each, text in zip(partitions, stored, strict=True) if text)
    return {each: Mark(topic_id, int(offset)) for each, (topic_id, offset) in pairs}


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


class Source(NamedTuple):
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
        sources: Mapping[str, Source],
        batch_records: int,
        logs: Logs,
        positions: Positions,
    ) -> None:
        self.topics = list(sources)
        self._consumer = consumer
        self._sources = sources
        self._batch_records = batch_records
        self._logs = logs
        self._positions = positions
        self._assigned: Sequence[TopicPartition] | None = None
        self._reassigned = asyncio.Event()
        self._waiting: dict[TopicPartition, Mark] = {}  # behind their end at the last check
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
                mark := await self._mark(partition)
            ):
                await reader.seek(partition, mark.offset)
        finally:
            self._is_busy = False
        raise_if_cancelled()

    async def watch(self, reader: Reader) -> NoReturn:
        """Notice what no arriving record would show, and report progress."""
        while True:
            is_new = self._reassigned.is_set()
            self._reassigned.clear()
            await until_it_works(partial(self._check, reader, is_new))
            raise_if_cancelled()
            with suppress(TimeoutError):
                async with asyncio.timeout(CHECK_SECONDS):
                    await self._reassigned.wait()

    async def _deliver(self, partition: TopicPartition, fetched: Sequence[ConsumerRecord]) -> bool:
        """False if the reader is out of step."""
        if (mark := await self._mark(partition)) is None:
            return False
        if not await self._follows_on(partition, mark, fetched[0]):
            return False
        first_new = bisect_left(fetched, mark.offset, key=attrgetter("offset"))
        for start in range(first_new, len(fetched), self._batch_records):
            batch = fetched[start : start + self._batch_records]
            before, mark = mark, Mark(mark.topic_id, batch[-1].offset + 1)
            try:
                await self._consumer.deliver(
                    as_records(partition, batch),
                    self._step(partition, before, mark),
                    self._sources[partition.topic].decode,
                )
            except PositionMovedError:
                return False
        return True

    async def _follows_on(
        self, partition: TopicPartition, mark: Mark, first: ConsumerRecord
    ) -> bool:
        if mark.offset > 0 and first.offset <= mark.offset:
            return True
        # At 0, the record may also be left over from a topic that has since been made anew.
        with suppress(UnavailableError):
            due = await self._logs.first_between(partition, mark.offset, first.offset + 1)
            return bool(due and (due.offset, due.timestamp) == (first.offset, first.timestamp))
        return False

    async def _check(self, reader: Reader, is_new: bool) -> None:
        if (partitions := self._assigned) is None:
            return
        # Read before the ends, a position is past one only if records are gone.
        marks = await read_marks(self._positions, self._consumer.service, partitions)
        extents = await self._logs.extents(self.topics)
        if missing := set(self.topics) - {each.topic for each in extents}:
            raise UnavailableError(f"The topic {min(missing)} does not exist.")
        lag, waiting, is_stalled = 0, {}, False
        for partition in filter(extents.__contains__, partitions):
            extent, stored = extents[partition], marks.get(partition)
            with suppress(PositionMovedError):
                mark = stored or await self._open(partition, extents)
                mark = await self._skip_what_is_gone(partition, mark, extent)
                if self._waiting.get(partition) == mark and not self._is_busy:
                    is_stalled |= await self._unstick(reader, partition, mark, extent)
                elif is_new or mark != stored:
                    await reader.seek(partition, mark.offset)
                if mark.offset < extent.end:
                    waiting[partition] = mark
                    lag += extent.end - mark.offset
        self._waiting = waiting
        if self._is_busy or is_stalled:
            self._consumer.lag = lag
        else:
            self._consumer.report(lag)

    async def _unstick(
        self, reader: Reader, partition: TopicPartition, mark: Mark, extent: Extent
    ) -> bool:
        """True if a record is there that the reader has passed, or cannot get."""
        if not await self._logs.first_between(partition, mark.offset, extent.end):
            await self._move(partition, mark, Mark(mark.topic_id, extent.end))
            return False
        name = position_name(self._consumer.service, partition)
        log.warning("reading again", extra={"position": name, "offset": mark.offset})
        await reader.seek(partition, mark.offset)
        return True

    async def _open(
        self, partition: TopicPartition, extents: Mapping[TopicPartition, Extent]
    ) -> Mark:
        extent, service = extents[partition], self._consumer.service
        offset = extent.start
        if self._sources[partition.topic].from_latest:
            # A partition that is added later is read whole.
            count = str(sum(each.topic == partition.topic for each in extents))
            at_first = await self._positions.open(f"kafka:{partition.topic}/{service}", count)
            offset = extent.end if partition.partition < int(at_first) else offset
        mark = Mark(extent.topic_id, offset)
        if await self._positions.open(position_name(service, partition), str(mark)) != str(mark):
            raise PositionMovedError
        return mark

    async def _skip_what_is_gone(
        self, partition: TopicPartition, mark: Mark, extent: Extent
    ) -> Mark:
        if mark.topic_id != extent.topic_id:
            loss = "The topic was made anew, and any records of the old one from here on are lost."
        elif mark.offset > extent.end:
            loss = f"The partition was cut back to offset {extent.end}, so it is read again."
        elif mark.offset < extent.start:
            loss = (
                f"Kafka deleted offsets {mark.offset} to {extent.start - 1} before they were read."
            )
        else:
            return mark
        place = f"{partition.topic}/{partition.partition}/{mark.offset}"
        await self._consumer.bury(Record(b"", b"", time.time(), place), loss)
        return await self._move(partition, mark, Mark(extent.topic_id, extent.start))

    async def _mark(self, partition: TopicPartition) -> Mark | None:
        read = partial(read_marks, self._positions, self._consumer.service, [partition])
        return (await until_it_works(read)).get(partition)

    async def _move(self, partition: TopicPartition, before: Mark, after: Mark) -> Mark:
        await self._positions.advance(self._step(partition, before, after))
        return after

    def _step(self, partition: TopicPartition, before: Mark, after: Mark) -> Position:
        return Position(position_name(self._consumer.service, partition), str(before), str(after))
