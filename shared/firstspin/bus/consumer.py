"""Takes records to a handler on either bus, so that none is dropped and none blocks for ever."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from typing import Generic

from firstspin.bus import Batch, Bus, Record, Subscription, publish
from firstspin.errors import InputError
from firstspin.events import DEAD_LETTERS, DeadLetter, E
from firstspin.retry import PASSING_FAULTS, until_it_works
from firstspin.store.transport.positions import Position, Positions
from firstspin.telemetry import Metrics

KEPT_OF_A_DEAD_RECORD = 16_384  # bytes

Decode = Callable[[bytes], E | None]  # reads a topic in another format; None skips a record

log = logging.getLogger(__name__)


class Consumer(Generic[E]):
    """One service's end of one subscription. The bus calls `deliver` and `report`."""

    def __init__(
        self, subscription: Subscription[E], bus: Bus, positions: Positions, metrics: Metrics
    ) -> None:
        self.subscription = subscription
        self.service = metrics.service
        self.topic = subscription.topic
        self.lag = 0
        self._progress_at = -math.inf
        self._bus = bus
        self._positions = positions

        labels = {
            "topic": self.topic.name,
            "mode": "broadcast" if subscription.broadcast else "shared",
        }
        self._records = metrics.counter("records", "Records processed.", **labels)
        self._dead = metrics.counter("dead_letters", "Records sent to dead-letters.", **labels)
        self._retries = metrics.counter("retries", "Batches retried after a fault.", **labels)
        self._seconds = metrics.seconds("batch", "Time to handle a batch.", **labels)
        metrics.gauge("lag_records", "Records waiting.", **labels).set_function(lambda: self.lag)
        metrics.gauge(
            "seconds_without_progress", "Since the last batch or empty poll.", **labels
        ).set_function(lambda: self.seconds_without_progress)

    @property
    def seconds_without_progress(self) -> float:
        return time.monotonic() - self._progress_at

    def report(self, lag: int) -> None:
        """Called by the bus after each poll, with the number of records that still wait."""
        self.lag = lag
        self._progress_at = time.monotonic()

    async def deliver(
        self, records: Sequence[Record], position: Position | None, decode: Decode[E] | None = None
    ) -> None:
        """Return once every record is applied or dead-lettered, and the position is stored.

        Raises PositionMovedError when Redis holds another position than the batch began at.
        The bus must then read on from the stored one.
        """
        with self._seconds.time():
            batch = await self._decode(records, decode or self.topic.decode)

            # Retried as one: a fault at any step may mean that the earlier writes are lost.
            async def apply() -> None:
                for record, reason in await self._handle(batch):
                    await self._send_dead_letter(record, reason)
                if position:
                    await self._positions.advance(position)

            await until_it_works(apply, on_fault=self._retries.inc)
        self._records.inc(len(records))
        self._progress_at = time.monotonic()

    async def dead_letter(self, record: Record, reason: str) -> None:
        """Send a record to dead-letters."""
        await until_it_works(lambda: self._send_dead_letter(record, reason))

    async def _send_dead_letter(self, record: Record, reason: str) -> None:
        text = record.value[:KEPT_OF_A_DEAD_RECORD].decode(errors="backslashreplace")
        letter = DeadLetter(
            self.topic.name, self.service, record.place, time.time(), reason[:1000], text
        )
        # A bad record of dead-letters itself would come round again, and one from a broadcast would
        # be reported by every replica. Those are only logged.
        if self.topic is not DEAD_LETTERS and not self.subscription.broadcast:
            await publish(self._bus, DEAD_LETTERS, [(record.place, letter)])
        log.warning("dead letter", extra={"topic": self.topic.name, "place": record.place})
        self._dead.inc()

    async def _decode(self, records: Sequence[Record], decode: Decode[E]) -> Batch[E]:
        batch = Batch[E]([], [])
        for record in records:
            try:
                event = decode(record.value)
            except (ValueError, RecursionError) as error:
                await self.dead_letter(record, str(error))
            else:
                if event is not None:
                    batch.events.append(event)
                    batch.records.append(record)
        return batch

    async def _handle(self, batch: Batch[E]) -> list[tuple[Record, str]]:
        """The records at fault, with reasons. A failing batch is halved until each stands alone."""
        try:
            if batch.events:
                await self.subscription.handle(batch)
        except PASSING_FAULTS:
            raise
        except Exception as error:
            if half := len(batch.events) // 2:
                first = await self._handle(Batch(batch.events[:half], batch.records[:half]))
                return first + await self._handle(Batch(batch.events[half:], batch.records[half:]))
            if isinstance(error, InputError):
                return [(batch.records[0], str(error))]
            log.exception("a handler failed", extra={"service": self.service})
            return [(batch.records[0], f"{type(error).__name__}: {error}")]
        return []
