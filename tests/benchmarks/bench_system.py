"""The embedded system over HTTP and from the command line, at each size, in wall time."""

import asyncio
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice, pairwise
from pathlib import Path

import numpy as np
import polars as pl
import uvloop

from firstspin import pictures
from firstspin.bus import Subscription, publish
from firstspin.bus.consumer import Consumer
from firstspin.bus.streams import StreamsBus
from firstspin.events import NEIGHBORS_FOUND, NeighborsFound, Topic
from firstspin.settings import Settings
from firstspin.simulation import SimulatedCommunity
from firstspin.store import connect
from firstspin.store.transport.positions import Positions
from firstspin.telemetry import Metrics
from firstspin_services.runner.embedded_redis import PERSISTENCE, redis_server
from firstspin_services.runner.host import running
from tests.benchmarks import community, load
from tests.benchmarks.bench_streaming import (
    BASELINE_LISTENS,
    faust_rate,
    simulated_listens,
    wall_seconds,
)
from tests.benchmarks.measure import Row, side_by_side
from tests.support.kafka import broker

UPLOADS, EMPTIES, READERS, REPLAYED = 200, 10_000, 2_000, 1_000_000
ROUNDS = 5  # ours and its floor take turns, since the machine's speed drifts
EMPTY = load.request("GET", "/healthz")


def ms(seconds):
    return f"{1000 * seconds:.3g} ms"


def timed(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


async def three_empty_hops(count):
    topics = [Topic(f"hop-{n}", NeighborsFound, NEIGHBORS_FOUND.decode) for n in range(3)]
    arrived, event, seconds = asyncio.Queue(), [("ann", NeighborsFound("ann", 1))], []
    with tempfile.TemporaryDirectory() as folder:
        async with (
            redis_server(Path(folder), PERSISTENCE) as url,
            connect(Settings(redis_url=url, aof_folder=Path(folder, "appendonlydir"))) as database,
        ):
            bus, metrics = StreamsBus(database), Metrics("floor")
            hops = [
                Subscription(a, lambda _, b=b: publish(bus, b, event)) for a, b in pairwise(topics)
            ]
            hops.append(Subscription(topics[-1], arrived.put))
            consumers = [Consumer(hop, bus, Positions(database), metrics) for hop in hops]
            async with running([partial(bus.run, consumers)]):
                for _ in range(count + 10):
                    await asyncio.sleep(0.002)
                    started = time.perf_counter()
                    await publish(bus, topics[0], event)
                    await database.confirm()
                    await arrived.get()
                    seconds.append(time.perf_counter() - started)
    return np.array(seconds[10:])


def upload_seconds(system, first):
    """Upload to list, and its floor: an empty request, the decode, a sync and three empty hops."""
    faces = SimulatedCommunity.generate(100)
    newcomers = range(first, first + UPLOADS + 20)
    files = [faces.newcomer(("pop", "metal", "soul")[n % 3], n) for n in newcomers]
    uploads = [
        load.request("PUT", f"/v1/users/new-{n}/avatar?wait=true", file)
        for n, file in enumerate(files, first)
    ]
    ours = load.send(system.url, uploads, pause=0.002)[0][20:]
    empty = load.send(system.url, [EMPTY] * UPLOADS, pause=0.002)[0]
    decoding = [timed(pictures.decode, file) for file in files][20:]
    return ours, empty + decoding + uvloop.run(three_empty_hops(UPLOADS))


def reads_of(route, listeners):
    users = np.random.default_rng(0).choice(listeners, READERS, replace=False)
    return [load.request("GET", f"/v1/users/sim-{user:05}{route}") for user in users]


def rates(system, turns):
    """The median rates of each turn's requests, and of empty ones."""
    found = []
    for requests in turns:
        loads = requests, [EMPTY] * EMPTIES
        found.append([load.send(system.url, each, connections=16)[1] for each in loads])
    return np.median(found, axis=0)


def first_lists(listeners, rounds=ROUNDS):
    """Each turn asks for another length, so its lists are made anew and the monitor is told."""
    return [reads_of(f"/recommendations?n={20 + turn}", listeners) for turn in range(rounds)]


def p99_during(system, reads, work):
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        endless = islice(cycle(reads), 200_000)
        seconds = load.send(system.url, endless, pause=0.002, until=working.done)[0]
        working.result()
    return np.percentile(seconds, 99)


def write_listens(file, listeners, seed):
    """In time order, so that one listener's listens are spread over the whole file."""
    rng = np.random.default_rng(seed)
    totals = SimulatedCommunity.generate(min(listeners, 100_000)).totals
    plays = totals["plays"].to_numpy().astype(float)
    rows = totals[rng.choice(len(totals), REPLAYED, p=plays / plays.sum())].drop("plays")
    start = int(time.time()) + 60 * (seed + 1)  # after the totals, so that they all count
    rows.with_columns(listened_at=start + pl.int_range(REPLAYED) / 1e5).write_csv(
        file, separator="\t"
    )


def rows_at(listeners, system, medians):
    size, is_judged = f"{listeners:,} listeners", listeners == 100_000
    ours, floor = np.hstack([upload_seconds(system, 1_000 * turn) for turn in range(ROUNDS)])
    for percentile in (50, 99):
        own, least = np.percentile(ours, percentile), np.percentile(floor, percentile)
        yield Row(
            f"Upload to list, p{percentile}",
            "HTTP",
            size,
            ms(own),
            f"floor {ms(least)}",
            own / least,
            at_most=4 if is_judged else None,
        )
    medians[listeners] = np.median(ours)
    if listeners > 100_000:
        before = medians[100_000]
        yield Row(
            "Upload to list, p50",
            "HTTP",
            size,
            ms(medians[listeners]),
            f"at 100,000 {ms(before)}",
            medians[listeners] / before,
            at_most=2,
        )

    load.send(system.url, reads_of("", listeners), connections=4)  # finds their neighborhoods
    plain = reads_of("/recommendations", listeners)
    reads = reads_of("/recommendations?model=hybrid", listeners)  # always made anew
    for feature, turns, target in (
        ("Recommendations, made anew", first_lists(listeners), 0.25),
        ("Recommendations, nothing changed", [plain * 4] * ROUNDS, 0.25),
        ("Tracks", [reads_of("/tracks", listeners)[:500]] * ROUNDS, None),
        ("Radio queue", [reads_of("/radio", listeners)[:300]] * ROUNDS, None),
        ("Profile", [reads_of("", listeners)] * ROUNDS, None),
    ):
        rate, empty = rates(system, turns)
        yield Row(
            feature,
            "HTTP",
            size,
            f"{rate:,.0f}/s",
            f"empty route {empty:,.0f}/s",
            rate / empty,
            target,
        )

    own, bare = side_by_side(
        lambda: system.command("recommend", "sim-00042"),
        lambda: subprocess.run([sys.executable, "-c", "import httpx, typer"], check=True),
        rounds=3,
        clock=time.perf_counter,
    )
    yield Row(
        "`recommend`", "command", size, ms(own), f"importing httpx and typer {ms(bare)}", own / bare
    )

    yield replay_row(listeners, system)
    with tempfile.TemporaryDirectory() as folder:
        write_listens(second := Path(folder) / "second.tsv", listeners, seed=1)
        idle = np.percentile(load.send(system.url, reads, pause=0.002)[0], 99)
        work = {
            "a replay": lambda: system.command("replay", second),
            "a refit": lambda: system.call("POST", "/v1/models", timeout=None),
        }
        for name, busy in work.items():
            p99 = p99_during(system, reads, busy)
            yield Row(
                f"Recommendations p99 during {name}",
                "HTTP",
                size,
                ms(p99),
                f"idle {ms(idle)}",
                p99 / idle,
                at_most=5,
            )


def replay_row(listeners, system):
    with tempfile.TemporaryDirectory() as folder:
        write_listens(file := Path(folder) / "first.tsv", listeners, seed=0)
        baseline = faust_pattern_rate()
        rate = REPLAYED / timed(system.command, "replay", file)
    return Row(
        "`replay`, file to counts",
        "command",
        f"{listeners:,} listeners",
        f"{rate:,.0f}/s",
        f"faust pattern {baseline:,.0f}/s",
        rate / baseline,
        15 if listeners == 100_000 else 10,
    )


def faust_pattern_rate():
    """The best of three, since a broker that has just started is slow."""
    with tempfile.TemporaryDirectory() as folder, broker(Path(folder)) as kafka:
        listens = simulated_listens(BASELINE_LISTENS, tracks=False)
        return max(uvloop.run(faust_rate(kafka, listens, wall_seconds)) for _ in range(3))


def rows(full):
    medians = {}
    for listeners in (3_000, 100_000, 1_000_000)[: 3 if full else 2]:
        with community.running(listeners) as (system, _):
            yield from rows_at(listeners, system, medians)
