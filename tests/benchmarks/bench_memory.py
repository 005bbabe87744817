"""What Redis holds, against the budget: 4 KB a listener with 50 artists, and 16 bytes a listen.

A thumbnail is kept by default, and has a budget of another 4 KB.
"""

import asyncio
import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np
import polars as pl

from firstspin import pictures
from firstspin.arrays import numbers
from firstspin.events import DESCRIPTOR_COMPUTED, PREFERENCES_CHANGED, DescriptorComputed
from firstspin.listens import Listen, Total
from firstspin.readers import read
from firstspin.settings import Settings
from firstspin.simulation import SimulatedCommunity, simulated_codes
from firstspin.store import connect, keys
from firstspin.store.avatars.neighborhoods import Neighborhood, Neighborhoods
from firstspin.store.avatars.pictures import Avatars, Described
from firstspin.store.listeners.ledger import Ledger
from firstspin.store.listeners.outboxes import Outboxes
from firstspin.store.listeners.reports import Arrival, Reports
from firstspin.store.transport.topics import Outgoing
from firstspin_services.runner.embedded_redis import redis_server
from tests.benchmarks.measure import Row
from tests.support import DATA

LISTENER_BYTES, THUMBNAIL_BYTES, ARTISTS, LISTEN_BYTES = 4096, 4096, 50, 16
ROWS_A_BATCH = 20_000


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


async def growth(*stages, thumbnails=(b"",)):
    """The bytes that each stage adds. Everyone has a picture and a full neighborhood."""
    with tempfile.TemporaryDirectory() as folder:
        async with (
            redis_server(Path(folder)) as url,
            connect(Settings(redis_url=url, accept_data_loss=True)) as database,
        ):

            async def used():
                # Topics are trimmed as they are read, and journals are capped.
                await Outboxes(database).drain()
                for family in keys.TABLE:
                    if family.kind == "stream" and family.place:
                        async for key in database.scan(family.key("*")):
                            await database.command("DEL", key)
                memory = await database.info("", "memory")
                return memory["used_memory"] - memory["mem_clients_normal"]

            await add(database, pl.DataFrame({"user": ["warm-up"], "artist": ["a"], "plays": [9]}))
            sizes = [await used()]
            for rows in stages:
                await add(database, rows, thumbnails)
                sizes.append(await used())
            return np.diff(sizes)


async def add(database, rows, thumbnails=(b"",)):
    await load_reports(database, rows)
    avatars, users = Avatars(database), rows["user"].unique().sort()
    store, neighborhood = Neighborhoods(database), Neighborhood(numbers(range(250)), 0, 0)
    for user, codes, thumbnail in zip(
        users, simulated_codes(len(users), seed=1), cycle(thumbnails)
    ):
        await save_picture(avatars, user, codes, thumbnail)
        await store.save(await store.pictured(user), neighborhood)


def row(what, size, used, budget):
    return Row(
        what, "Redis", size, f"{used:,.1f} B", f"budget {budget:,.0f} B", used / budget, at_most=1
    )


def rows(full):
    avatars = sorted((DATA / "fans/avatars").iterdir())
    thumbnails = [pictures.thumbnail(pictures.decode(file.read_bytes())) for file in avatars]
    for listeners in (3_000, 30_000):
        totals = SimulatedCommunity.generate(2 * listeners).totals
        enough = totals.filter(pl.len().over("user") >= ARTISTS).group_by(
            "user", maintain_order=True
        )
        totals = enough.head(ARTISTS).head(listeners * ARTISTS)
        users = totals["user"].n_unique()
        what, size = "Memory a listener with 50 artists", f"{users:,} listeners"
        [used] = asyncio.run(growth(totals, thumbnails=thumbnails))
        yield row(what, size, used / users, LISTENER_BYTES + THUMBNAIL_BYTES)
        [used] = asyncio.run(growth(totals))
        yield row(f"{what}, with no thumbnail", size, used / users, LISTENER_BYTES)

    rng, count = np.random.default_rng(0), 1_000_000
    heavy = SimulatedCommunity.generate(200).totals
    listens = heavy[rng.integers(len(heavy), size=count)].drop("plays")
    _, used = asyncio.run(growth(heavy, listens.with_columns(listened_at=pl.int_range(count))))
    yield row("Memory a listen", f"{count:,} listens of 200 listeners", used / count, LISTEN_BYTES)

    year = pl.concat(read(DATA / "logs/year.tsv").batches()).select(
        "user", "artist", listened_at="time"
    )
    [used] = asyncio.run(growth(year))
    users = year["user"].n_unique()
    budget = LISTENER_BYTES + LISTEN_BYTES * len(year) / users
    yield row(
        "Memory a listener, with listens and no thumbnail", "logs/year.tsv", used / users, budget
    )
