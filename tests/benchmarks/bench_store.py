"""The store: a long history's cost, a cluster's shares, and the bytes of a real listen."""

import asyncio
import tempfile
import time
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import uvloop

from firstspin.bus.streams import StreamsBus
from firstspin.events import LISTENING_EVENTS, PREFERENCES_CHANGED
from firstspin.listens import Listen
from firstspin.settings import Settings
from firstspin.store import connect, keys
from firstspin.store.listeners.ledger import Ledger
from firstspin.store.listeners.reports import Arrival, Reports
from firstspin.store.transport.mailbox import Mailbox
from firstspin.store.transport.topics import Outgoing
from firstspin_services.runner.embedded_redis import redis_server
from firstspin_services.runner.host import running
from firstspin_services.runner.wiring import wire
from tests.benchmarks.bench_streaming import empty_redis, packed, simulated_listens
from tests.benchmarks.measure import Row
from tests.support import DATA
from tests.support.redis_cluster import redis_cluster, redis_sentinels
from tests.support.store import NOW, apply

ROWS_A_BATCH = 10_000


async def cpu_of(database, primary):
    used = await database.info(primary, "cpu")
    return used["used_cpu_sys"] + used["used_cpu_user"]


async def one_more_listen(histories, turns=5, listens=256):
    """CPU seconds, ours and Redis's. A turn is long enough for the tail to be sealed."""
    rng, clock = np.random.default_rng(0), count(1_000_000_000, 200)

    def history(user, length):
        artists = rng.zipf(1.3, length) % 5_000
        return [
            Listen(user, a, track=rng.integers(12).item(), listened_at=next(clock))
            for a in artists.tolist()
        ]

    async with empty_redis() as (url, _), connect(Settings(redis_url=url)) as database:
        for length in histories:
            for start in range(0, length, ROWS_A_BATCH):
                await apply(database, *history(length, min(ROWS_A_BATCH, length - start)))
        # One ledger for all turns, as a service has: a new one first reads the tables of names.
        ledger = Ledger(database, lambda event: Outgoing(PREFERENCES_CHANGED, "", event))
        seconds = np.zeros((turns, len(histories)))
        for turn, own in np.ndindex(seconds.shape):
            start = time.process_time() + await cpu_of(database, "")
            for listen in history(histories[own], listens):
                reports = Reports()
                reports.add([listen], Arrival("request", 0, NOW, True))
                await ledger.apply(reports, NOW)
            seconds[turn, own] = time.process_time() + await cpu_of(database, "") - start
        return np.median(seconds, axis=0) / listens


async def work_of_primaries(url, listens):
    """Each primary's CPU seconds, from the gateway's write until all is counted."""
    records = packed(listens)
    async with connect(Settings(redis_url=url)) as database:
        bus, primaries = StreamsBus(database), database.servers.primaries()
        wired = await wire("listening", database, bus, Mailbox(database), time.time)
        labels = {"service": "listening", "topic": LISTENING_EVENTS.name, "mode": "shared"}
        sample = wired.context.metrics.registry.get_sample_value
        before = [await cpu_of(database, primary) for primary in primaries]
        async with running([lambda: bus.run(wired.consumers)]), asyncio.timeout(300):
            for start in range(0, len(records), 10):
                await bus.send(LISTENING_EVENTS, records[start : start + 10])
                while sample("firstspin_records_total", labels) < min(start + 10, len(records)):
                    await asyncio.sleep(0.01)
        return np.array([await cpu_of(database, primary) for primary in primaries]) - before


async def work_of_one_server(listens):
    async with empty_redis() as (url, _):
        return (await work_of_primaries(url, listens)).sum()


def work_with_replicas(servers, listens):
    with (
        tempfile.TemporaryDirectory() as folder,
        servers(Path(folder), appendfsync="no") as started,
    ):
        return uvloop.run(work_of_primaries(started.url, listens))


async def bytes_a_listen(log):
    """Of the listeners' records alone: the tables of artists and tracks are shared."""
    with tempfile.TemporaryDirectory() as folder:
        async with (
            redis_server(Path(folder)) as url,
            connect(Settings(redis_url=url, accept_data_loss=True)) as database,
        ):
            for number, part in enumerate(log.iter_slices(ROWS_A_BATCH)):
                listens = [Listen(**row) for row in part.iter_rows(named=True)]
                await apply(database, *listens, origin="import", at=2e9 + number, live=False)
            records = map(keys.user_key, log["user"].unique())
            sizes = [await database.command("MEMORY USAGE", key, "SAMPLES", 0) for key in records]
            return sum(sizes) / len(log)


def rows(full):
    short, long = uvloop.run(one_more_listen([100, 100_000]))
    yield Row(
        "One more listen",
        "library",
        "a listener with 100,000",
        f"{1e6 * long:.0f} µs",
        f"one with 100: {1e6 * short:.0f} µs",
        long / short,
        at_most=2,
    )

    listens = simulated_listens(300_000, tracks=True)
    alone = uvloop.run(work_of_one_server(listens))
    (single,), three = (
        work_with_replicas(kind, listens) for kind in (redis_sentinels, redis_cluster)
    )
    for other, seconds, target in ("with a replica", single, 0.5), ("with none", alone, None):
        yield Row(
            "The busiest of three primaries, each with a replica",
            "Streams",
            f"{len(listens):,} simulated listens",
            f"{three.max():.2f} of {three.sum():.2f} CPU-seconds",
            f"a single server {other}: {seconds:.2f}",
            three.max() / seconds,
            at_most=target,
        )

    log = pl.read_parquet(DATA / "logs/sessions.parquet")
    log = log.with_columns(pl.col("listened_at").dt.epoch("s"))
    used = uvloop.run(bytes_a_listen(log))
    yield Row(
        "Memory a listen",
        "Redis",
        "logs/sessions.parquet",
        f"{used:.1f} B",
        "budget 16 B",
        used / 16,
        at_most=1,
    )
