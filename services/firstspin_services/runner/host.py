"""Runs some services in this process, with their health and metrics."""

import asyncio
import gc
import logging
import socket
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from secrets import token_hex

from firstspin.retry import PASSING_FAULTS, until_it_works
from firstspin.service import Job
from firstspin.settings import Settings
from firstspin.store import connect
from firstspin.store.transport.health import HEARTBEAT_SECONDS, Heartbeat, Heartbeats
from firstspin.store.transport.mailbox import Mailbox
from firstspin_services.runner.probes import Probes, Sibling, serve_http
from firstspin_services.runner.wiring import Wired, open_bus, wire

log = logging.getLogger(__name__)


@asynccontextmanager
async def hosting(
    names: Sequence[str],
    settings: Settings,
    listener: socket.socket | None,
    siblings: Sequence[Sibling] = (),
) -> AsyncIterator[Probes]:
    """The services run while the block does. If one fails, the block is cancelled."""
    async with connect(settings) as database, open_bus(database) as bus:
        mailbox = Mailbox(database)
        wired = [await wire(name, database, bus, mailbox, time.time) for name in names]
        probes = Probes(wired, siblings)
        consumers = [consumer for each in wired for consumer in each.consumers]
        jobs: list[Job] = [
            mailbox.run,
            partial(bus.run, consumers, [topic for each in wired for topic in each.service.gives]),
            *(task for each in wired for task in each.service.tasks),
            *(partial(_beat, each, Heartbeats(database)) for each in wired),
        ]
        # What is loaded by now stays for good, and collecting it would only cause pauses.
        gc.freeze()
        async with running(jobs):
            log.info("started", extra={"services": names})
            if listener is None:
                yield probes
            else:
                async with serve_http(probes.app(), listener):
                    yield probes


@asynccontextmanager
async def running(jobs: Sequence[Job]) -> AsyncIterator[None]:
    """Keeps jobs going for as long as the block runs."""

    async def run(job: Job) -> None:
        await job()

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(run(job)) for job in jobs]
        try:
            yield
        finally:
            # Libraries sometimes swallow a cancellation, so it is repeated.
            while tasks := [task for task in tasks if task.cancel()]:
                await asyncio.wait(tasks, timeout=5)


async def _beat(wired: Wired, heartbeats: Heartbeats) -> None:
    replica, last = token_hex(4), None
    try:
        while True:
            lag = sum(consumer.lag for consumer in wired.consumers)
            beat = Heartbeat(
                wired.name, replica, wired.is_ready, lag, wired.service.model_version()
            )
            # A change is told at once, since commands wait for it.
            if (
                last is None
                or (beat.ready, beat.model) != (last.ready, last.model)
                or beat.at - last.at >= HEARTBEAT_SECONDS
            ):
                await until_it_works(partial(heartbeats.beat, beat))
                last = beat
            await asyncio.sleep(HEARTBEAT_SECONDS / 10)
    finally:
        with suppress(*PASSING_FAULTS):
            await heartbeats.leave(wired.name, replica)
