"""Listens counted per CPU-second, against the usual faust pattern.

Each run drains a backlog of simulated listens into an empty Redis that has its AOF on. CPU is the
worker's plus Redis's; the broker's and the producer's are left out on both sides.
"""

import asyncio
import gc
import statistics
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import faust
import msgspec
import numpy as np
import uvloop
from aiokafka import AIOKafkaConsumer
from redis.asyncio import Redis

from firstspin.bus.kafka import kafka_bus
from firstspin.bus.streams import StreamsBus
from firstspin.events import LISTENING_EVENTS, Submission
from firstspin.listens import Listen
from firstspin.preferences import LIKE_AFTER_PLAYS
from firstspin.settings import Settings
from firstspin.settings.kafka import KafkaSettings
from firstspin.store import connect
from firstspin.store.transport.mailbox import Mailbox
from firstspin_services.gateway.submitting import ROWS_A_RECORD
from firstspin_services.runner.collecting import collect_less_often
from firstspin_services.runner.embedded_redis import PERSISTENCE, redis_server
from firstspin_services.runner.host import running
from firstspin_services.runner.wiring import wire
from tests.benchmarks.measure import Row
from tests.support.kafka import broker, new_prefix

USERS, ARTISTS, ARTISTS_A_USER, TRACKS_AN_ARTIST = 2_000, 20_000, 50, 12
BASELINE_LISTENS = 15_000  # its cost per listen does not depend on how many there are


def simulated_listens(count, tracks, seed=0):
    """Users in random order, each with artists of their own, by Zipf's law."""
    rng = np.random.default_rng(seed)

    def zipf(among, size):
        weights = 1 / np.arange(1, among + 1)
        return rng.choice(among, size, p=weights / weights.sum())

    users = rng.integers(USERS, size=count)
    artists = zipf(ARTISTS, (USERS, ARTISTS_A_USER))[users, zipf(ARTISTS_A_USER, count)]
    start = int(time.time()) - count
    return [
        Listen(
            f"user{user}",
            f"Artist {artist}",
            track=f"Track {track}" if tracks else None,
            listened_at=start + second,
        )
        for second, (user, artist, track) in enumerate(
            zip(users, artists, zipf(TRACKS_AN_ARTIST, count), strict=True)
        )
    ]


def plain(listens):
    """One listen a record, as an outside producer writes them."""
    return [(each.user.encode(), msgspec.json.encode(each)) for each in listens]


def packed(listens):
    """As the gateway writes live listens."""
    records = []
    for at in range(0, len(listens), ROWS_A_RECORD):
        part = listens[at : at + ROWS_A_RECORD]
        submission = Submission(1, f"{at:x}", 0, time.time(), False, None, part, [])
        records.append((part[0].user.encode(), msgspec.json.encode(submission)))
    return records


async def cpu_seconds(redis):
    server = await redis.info("cpu")
    return time.process_time() + server["used_cpu_sys"] + server["used_cpu_user"]


@asynccontextmanager
async def empty_redis():
    with tempfile.TemporaryDirectory() as folder:
        async with redis_server(Path(folder), PERSISTENCE) as url:
            yield url, folder


class Play(faust.Record):
    user: str
    artist: str
    listened_at: int
    track: str | None = None


async def wall_seconds(_):
    return time.perf_counter()


async def faust_rate(kafka, listens, clock=cpu_seconds):
    """The baseline: one Record and one HINCRBY an event, and a SADD for a like."""
    topic = new_prefix() + "plays"
    await kafka.create(topic, partitions=4)
    await kafka.produce(topic, [value for _, value in plain(listens)])
    async with empty_redis() as (url, folder), Redis.from_url(url, protocol=2) as redis:
        app = faust.App(
            topic,
            broker=f"kafka://{kafka.address}",
            loop=asyncio.get_running_loop(),
            datadir=folder,
            web_enabled=False,
            topic_disable_leader=True,
        )
        spent = asyncio.get_running_loop().create_future()

        @app.agent(app.topic(topic, value_type=Play))
        async def count(plays):
            async for number, play in plays.enumerate(1):
                if number == 1:
                    start = await clock(redis)
                if await redis.hincrby(f"plays:{play.user}", play.artist) == LIKE_AFTER_PLAYS + 1:
                    await redis.sadd(f"likes:{play.user}", play.artist)
                if number == len(listens):
                    spent.set_result(await clock(redis) - start)

        await app.start()
        try:
            return len(listens) / await spent
        finally:
            await app.stop()


async def firstspin_rate(kafka, listens, form=plain):
    """The listening service, on Redis Streams if `kafka` is None. Joining the group is counted."""
    records = form(listens)
    async with empty_redis() as (url, folder):
        settings = Settings(redis_url=url, data=folder, kafka_brokers=kafka and kafka.address)
        async with (
            connect(settings) as database,
            _bus(database) as bus,
            Redis.from_url(url) as redis,
        ):
            step = max(1, 2_000 * len(records) // len(listens))
            for start in range(0, len(records), step):
                await bus.send(LISTENING_EVENTS, records[start : start + step])
            wired = await wire("listening", database, bus, Mailbox(database), time.time)
            [consumer], sample = wired.consumers, wired.context.metrics.registry.get_sample_value
            labels = {"service": "listening", "topic": consumer.topic.name, "mode": "shared"}

            start = await cpu_seconds(redis)
            async with running([lambda: bus.run(wired.consumers)]), asyncio.timeout(120):
                while sample("firstspin_records_total", labels) < len(records):
                    await asyncio.sleep(0.1)
                return len(listens) / (await cpu_seconds(redis) - start)


COUNT_BARE = """
for i = 1, #ARGV, 2 do redis.call('HINCRBY', 'plays:' .. ARGV[i], ARGV[i + 1], '1') end
"""


async def floor_rate(kafka, listens):
    """Batched aiokafka and one bare script, with no repeats found and nothing else kept."""
    topic, decode = new_prefix() + "plays", msgspec.json.Decoder(Listen).decode
    await kafka.create(topic, partitions=4)
    await kafka.produce(topic, [value for _, value in plain(listens)])
    reader = AIOKafkaConsumer(topic, bootstrap_servers=kafka.address, auto_offset_reset="earliest")
    async with empty_redis() as (url, _), Redis.from_url(url, protocol=2) as redis, reader:
        left, start = len(listens), await cpu_seconds(redis)
        while left:
            for records in (await reader.getmany(timeout_ms=1_000, max_records=2_000)).values():
                batch = [decode(record.value) for record in records]
                await redis.eval(
                    COUNT_BARE, 0, *(w for each in batch for w in (each.user, each.artist))
                )
                left -= len(batch)
        return len(listens) / (await cpu_seconds(redis) - start)


@asynccontextmanager
async def _bus(database):
    if database.settings.kafka_brokers:
        async with kafka_bus(database, KafkaSettings(prefix=new_prefix(), timeout=60)) as bus:
            yield bus
    else:
        yield StreamsBus(database)


def rows(full):
    gc.freeze()  # as `hosting` does, and here for both sides
    collect_less_often()
    count = 1_000_000 if full else 100_000
    with tempfile.TemporaryDirectory() as folder, broker(Path(folder)) as kafka:
        buses = {"Streams": None, "Kafka": kafka}
        for tracks in (False, True):
            listens = simulated_listens(count, tracks)
            baselines, rates = [], {(bus, form): [] for bus in buses for form in (plain, packed)}
            floors = []
            for _ in range(3):  # in turns, so that a busy spell slows all alike
                baselines.append(uvloop.run(faust_rate(kafka, listens[:BASELINE_LISTENS])))
                floors.append(uvloop.run(floor_rate(kafka, listens)))
                for (bus, form), taken in rates.items():
                    taken.append(uvloop.run(firstspin_rate(buses[bus], listens, form)))
            baseline, floor = statistics.median(baselines), statistics.median(floors)
            peer = f"faust, a Record and an HINCRBY each: {baseline:,.0f}"
            size, with_tracks = f"{count:,} simulated listens", ", with tracks" * tracks
            what = f"The floor: batched aiokafka and one bare script{with_tracks}"
            yield Row(what, "Kafka", size, f"{floor:,.0f} a CPU-second", peer, floor / baseline)
            for (bus, form), taken in rates.items():
                rate = statistics.median(taken)
                yield Row(
                    f"Count listens, {form.__name__} records{with_tracks}",
                    bus,
                    size,
                    f"{rate:,.0f} a CPU-second",
                    peer,
                    rate / baseline,
                    at_least=15,
                )
