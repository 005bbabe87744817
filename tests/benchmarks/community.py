"""A running system that already holds a simulated community, trained."""

import asyncio
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl
import redis

from firstspin.settings import Settings
from firstspin.simulation import SimulatedCommunity, simulated_codes
from firstspin.store import FORMAT, connect, keys
from firstspin.store.avatars.neighborhoods import Neighborhoods
from firstspin.store.catalog.artists import Artists
from firstspin.store.listeners.counts import COUNT, TOTAL
from firstspin.store.listeners.editing import writing
from firstspin.store.listeners.news import FANS_JOURNAL, INDEX_JOURNAL, SHARED_FIELDS, News
from firstspin.store.listeners.records import ACCOUNT, COUNTS, TOTALS, Account, Picture, Record
from firstspin.store.transactions import Transaction
from firstspin_services.neighbor.replica import Replica
from firstspin_services.runner.embedded_redis import server_binary, socket_folder
from tests.support import ROOT
from tests.support.system import eventually, up

CACHE = Path(os.environ.get("BENCH_CACHE", ROOT / ".bench"))  # a million take a while to load
USERS_A_BATCH = 10_000


@contextmanager
def redis_in(folder):
    with socket_folder() as sockets:
        command = [server_binary(), "--port", "0", "--unixsocket", sockets / "redis"]
        command += ["--dir", folder, "--save", "", "--rdbcompression", "no", "--appendfsync", "no"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
            url = f"unix://{sockets / 'redis'}"
            client = redis.Redis.from_url(url, socket_timeout=None)

            def has_loaded():
                with suppress(redis.RedisError):
                    return client.dbsize() >= 0

            try:
                eventually(has_loaded, seconds=600)
                yield url, client
            finally:
                server.kill()


async def write_records(database, community):
    """Whole records, as an import writes them. Counting a million listeners would take an hour."""
    names, users, now = community.catalog["artist"], community.groups["user"], time.time()
    artists = await Artists(database).number_credits([(name, None) for name in names])
    totals = community.totals.select(
        pl.col("user").rle_id(), pl.col("artist").replace_strict(names, artists), "plays"
    ).sort("user", "artist")
    starts = np.searchsorted(totals["user"], np.arange(len(users) + 1)).tolist()
    counts, stamps = np.zeros(len(totals), COUNT), np.zeros(len(totals), TOTAL)
    counts["artist"] = stamps["artist"] = totals["artist"]
    counts["plays"], stamps["until"] = totals["plays"], now
    codes, settings = simulated_codes(len(users), seed=1), database.settings

    for first in range(0, len(users), USERS_A_BATCH):
        news, writes = News(), []
        for at, user in enumerate(users[first : first + USERS_A_BATCH], first):
            record, own = Record(user), slice(starts[at], starts[at + 1])
            record.load((ACCOUNT, *SHARED_FIELDS), [None] * (1 + len(SHARED_FIELDS)))
            record.account = Account(at + 1, active_at=now)
            record[COUNTS], record[TOTALS] = counts[own].tobytes(), stamps[own].tobytes()
            record.picture = Picture(1, 1, settings.descriptor, codes[at].tobytes())
            news.count_in(record, settings.like_after)
            writes.append(Transaction(*writing(record)))
        await database.write(*writes, Transaction(*news.commands()))
    await database.command("HSET", keys.SWITCHES.key(), "users", len(users))


async def fill(settings, listeners):
    async with connect(settings) as database:
        await write_records(database, SimulatedCommunity.generate(listeners))
        for journal in FANS_JOURNAL, INDEX_JOURNAL:
            await database.write(Transaction(*journal.restart()))
        replica = Replica(Neighborhoods(database), settings)
        await replica.catch_up()
        while replica.index.needs_upkeep:
            replica.index.upkeep()
        replica.save()


def prepare(listeners):
    folder = CACHE / f"{listeners} in format {FORMAT}"
    if not (folder / "dump.rdb").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with redis_in(folder) as (url, client), tempfile.TemporaryDirectory() as scratch:
            asyncio.run(
                fill(Settings(redis_url=url, data=folder, accept_data_loss=True), listeners)
            )
            own = {"FIRSTSPIN_EXACT_NEIGHBORS": 1, "FIRSTSPIN_ACCEPT_DATA_LOSS": 1}
            with up(Path(scratch) / "data", FIRSTSPIN_REDIS_URL=url, **own) as system:
                eventually(lambda: system.get("/v1/models")["serving"], seconds=3600)
            client.save()
    return folder


@contextmanager
def running(listeners):
    """Yields the system and a client of its Redis, which writes an AOF as embedded Redis does."""
    prepared = prepare(listeners)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        folder = Path(scratch) / "data"
        folder.mkdir()
        for file in prepared.iterdir():
            (folder / file.name).hardlink_to(file)
        with redis_in(folder) as (url, client):
            client.config_set("appendonly", "yes")
            own = {"FIRSTSPIN_REDIS_URL": url, "FIRSTSPIN_AOF_FOLDER": folder / "appendonlydir"}
            own["FIRSTSPIN_TRAIN_EVERY"] = 10**9  # or the age of the cache would start a fit
            with up(folder, **own) as system:
                eventually(lambda: not client.info()["aof_rewrite_in_progress"], seconds=600)
                yield system, client


if __name__ == "__main__":
    import sys

    prepare(int(sys.argv[1]))
