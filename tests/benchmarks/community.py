"""A running system that already holds a simulated community, trained."""

import asyncio
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import redis

from firstspin.events import DESCRIPTOR_COMPUTED, PREFERENCES_CHANGED, DescriptorComputed
from firstspin.listens import Listen, Total
from firstspin.settings import Settings
from firstspin.simulation import SimulatedCommunity, simulated_codes
from firstspin.store import FORMAT, connect
from firstspin.store.avatars.neighborhoods import Neighborhoods
from firstspin.store.avatars.pictures import Avatars, Described
from firstspin.store.listeners.ledger import Ledger
from firstspin.store.listeners.reports import Arrival, Reports
from firstspin.store.transport.topics import Outgoing, stream_of
from firstspin_services.neighbor.replica import Replica
from firstspin_services.runner.embedded_redis import server_binary, socket_folder
from tests.support import ROOT
from tests.support.system import eventually, up

CACHE = Path(os.environ.get("BENCH_CACHE", ROOT / ".bench"))  # a million take a while to load
ROWS_A_BATCH = 20_000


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


async def load_reports(database, rows):
    """A frame of listens or of totals, as one import."""
    ledger = Ledger(database, lambda event: Outgoing(PREFERENCES_CHANGED, "", event))
    kind, now = Total if "plays" in rows else Listen, time.time()
    for number, part in enumerate(rows.iter_slices(ROWS_A_BATCH)):
        reports, arrival = Reports(), Arrival("import", number * ROWS_A_BATCH, now, False)
        reports.add([kind(**row) for row in part.iter_rows(named=True)], arrival)
        await ledger.apply(reports, now)


async def save_picture(avatars, user, codes, thumbnail=b""):
    """Use one `avatars` for all: it clears the outboxes of its earlier writes as it goes."""

    def announce(user, version):
        return Outgoing(DESCRIPTOR_COMPUTED, user, DescriptorComputed(user, version, backfill=True))

    await avatars.save(user, Described(1, codes, thumbnail), time.time(), announce)


async def fill(settings, listeners):
    """Straight into the store, which is several times quicker than through the gateway."""
    community = SimulatedCommunity.generate(listeners)
    async with connect(settings) as database:
        await load_reports(database, community.totals)
        avatars, users = Avatars(database), community.groups["user"]
        for user, codes in zip(users, simulated_codes(listeners, seed=1), strict=True):
            await save_picture(avatars, user, codes)
        await database.command("DEL", stream_of(DESCRIPTOR_COMPUTED.name))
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
            with up(folder, **own) as system:
                eventually(lambda: not client.info()["aof_rewrite_in_progress"], seconds=600)
                yield system, client


if __name__ == "__main__":
    import sys

    prepare(int(sys.argv[1]))
