"""The one place where services meet their store, bus and clock."""

import importlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from firstspin.bus import Bus
from firstspin.bus.consumer import Consumer
from firstspin.bus.streams import StreamsBus
from firstspin.service import Clock, Context, Service
from firstspin.store import Database
from firstspin.store.transport.mailbox import Mailbox
from firstspin.store.transport.positions import Positions
from firstspin.telemetry import Metrics


@dataclass(frozen=True)
class Wired:
    name: str
    context: Context
    service: Service
    consumers: Sequence[Consumer[Any]]

    @property
    def is_ready(self) -> bool:
        """Whether every consumer is making progress."""
        stall_after = self.context.settings.stall_after
        return (
            self.service.is_ready()
            and self.context.mailbox.listening.is_set()
            and all(each.seconds_without_progress < stall_after for each in self.consumers)
        )


async def wire(name: str, database: Database, bus: Bus, mailbox: Mailbox, clock: Clock) -> Wired:
    context = Context(database.settings, database, bus, mailbox, clock, Metrics(name))
    service: Service = await importlib.import_module(f"firstspin_services.{name}").build(context)
    consumers = [
        Consumer(subscription, bus, Positions(database), context.metrics)
        for subscription in service.subscriptions
    ]
    return Wired(name, context, service, consumers)


@asynccontextmanager
async def open_bus(database: Database) -> AsyncIterator[Bus]:
    if database.settings.kafka_brokers:
        from firstspin.bus.kafka import kafka_bus

        async with kafka_bus(database) as bus:
            yield bus
    else:
        yield StreamsBus(database)
