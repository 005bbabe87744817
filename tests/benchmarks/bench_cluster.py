"""From an upload to its list on real Kafka, with each service in its own process, in wall time."""

import asyncio
import tempfile
import time
from pathlib import Path

import numpy as np
import uvloop
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from firstspin import pictures
from firstspin.settings import Settings
from firstspin.simulation import SimulatedCommunity
from tests.benchmarks import community, load
from tests.benchmarks.measure import Row
from tests.support.cluster import cluster
from tests.support.kafka import broker, new_prefix

HOPS = 4  # avatar-uploaded, descriptor-computed, neighbors-found, recommendations-ready
UPLOADS, WARM_UP = 500, 100
PAUSE = 0.02  # every reader is back in its long poll, where a timer would show
POLL_MS = 500  # how long an idle poll lasts
GROUPS = [[name] for name in ("gateway", "descriptor", "neighbor", "recommender")]


async def bare_hops(kafka, count):
    """Seconds for an empty record to be written and read HOPS times over."""
    topic, seconds = new_prefix() + "hop", []
    await kafka.create(topic)
    async with (
        AIOKafkaProducer(bootstrap_servers=kafka.address, acks="all") as producer,
        AIOKafkaConsumer(
            topic, bootstrap_servers=kafka.address, auto_offset_reset="earliest"
        ) as reader,
    ):
        for _ in range(count):
            await asyncio.sleep(PAUSE)
            started = time.perf_counter()
            for _ in range(HOPS):
                await producer.send(topic, b"{}")
                await reader.getone()
            seconds.append(time.perf_counter() - started)
    return np.array(seconds)


def decoding_seconds(file):
    started = time.perf_counter()
    pictures.decode(file)
    return time.perf_counter() - started


def upload_seconds(kafka, folder, listeners):
    """Ours, and the floor: an empty request, the decode and the bare hops."""
    faces = SimulatedCommunity.generate(100)
    files = [faces.newcomer(("pop", "metal", "soul")[n % 3], n) for n in range(WARM_UP + UPLOADS)]
    uploads = [
        load.request("PUT", f"/v1/users/new-{n}/avatar?wait=true", file)
        for n, file in enumerate(files)
    ]
    with cluster(folder, kafka, GROUPS, FIRSTSPIN_KAFKA_PARTITIONS=4) as system:
        settings = Settings(redis_url=system.redis_url, data=folder / "filling")
        asyncio.run(community.fill(settings, listeners))
        ours, _ = load.send(system.url, uploads, pause=PAUSE)
        floor, _ = load.send(system.url, [load.request("GET", "/healthz")] * len(files))
        floor += [decoding_seconds(file) for file in files]
        floor += uvloop.run(bare_hops(kafka, len(files)))
    return ours[WARM_UP:], floor[WARM_UP:]


def rows(full):
    listeners = 100_000 if full else 2_000
    with tempfile.TemporaryDirectory() as scratch, broker(Path(scratch)) as kafka:
        seconds = upload_seconds(kafka, Path(scratch) / "data", listeners)
    (p50, p99), (floor_p50, _) = (1000 * np.percentile(each, [50, 99]) for each in seconds)
    size = f"{listeners:,} simulated listeners"
    floor = f"an empty request, the decode and {HOPS} bare hops: {floor_p50:.3g} ms"
    yield Row("Upload to list, p50", "Kafka", size, f"{p50:.3g} ms", floor, p50 / floor_p50)
    poll = f"one idle poll: {POLL_MS} ms"
    yield Row(
        "Upload to list, p99", "Kafka", size, f"{p99:.3g} ms", poll, p99 / POLL_MS, at_most=0.2
    )
