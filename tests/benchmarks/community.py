"""A running system that already holds a simulated community, trained."""

import asyncio
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import redis

from firstspin.listens import Total
from firstspin.settings import Settings
from firstspin.simulation import SimulatedCommunity, simulated_codes
from firstspin.store import connect
from firstspin.store.avatars.neighborhoods import Neighborhoods
from firstspin.store.avatars.pictures import Avatars
from firstspin.store.listeners.ledger import Entries, Ledger
from firstspin_services.neighbor.replica import Replica
from firstspin_services.runner.embedded_redis import server_binary, socket_folder
from tests.support import ROOT
from tests.support.system import eventually, up

CACHE = Path(os.environ.get("BENCH_CACHE", ROOT / ".bench"))  # a million take a while to load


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


async def fill(settings, listeners):
    """Straight into the store, which is several times quicker than through the gateway."""
    community = SimulatedCommunity.generate(listeners)
    async with connect(settings) as database:
        for number, rows in enumerate(community.totals.iter_slices(5_000)):
            entries = Entries()
            totals = [Total(*row) for row in rows.iter_rows()]
            entries.add(totals, "import", number * 5_000, time.time(), live=False)
            await Ledger(database).apply(entries)
        users, avatars = community.groups["user"], Avatars(database)
        for user, codes in zip(users, simulated_codes(listeners, seed=1), strict=True):
            await avatars.save(user, 1, codes, b"", backfill=True)
        await database.redis.delete("fs:topic:descriptor-computed")
        replica = Replica(Neighborhoods(database), settings)
        await replica.catch_up()
        while replica.index.needs_upkeep:
            replica.index.upkeep()
        replica.save()


def prepare(listeners):
    folder = CACHE / str(listeners)
    if not (folder / "dump.rdb").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with redis_in(folder) as (url, client), tempfile.TemporaryDirectory() as scratch:
            asyncio.run(fill(Settings(redis_url=url, data=folder), listeners))
            with up(
                Path(scratch) / "data", FIRSTSPIN_REDIS_URL=url, FIRSTSPIN_EXACT_NEIGHBORS=1
            ) as system:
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
            with up(folder, FIRSTSPIN_REDIS_URL=url) as system:
                eventually(lambda: not client.info()["aof_rewrite_in_progress"], seconds=600)
                yield system, client


if __name__ == "__main__":
    import sys

    prepare(int(sys.argv[1]))
