"""The store, driven without services."""

import asyncio
import json

from hypothesis import given
from hypothesis import strategies as st

from firstspin.events import PREFERENCES_CHANGED, USER_DELETED, UserDeleted
from firstspin.listens import Listen
from firstspin.store import keys
from firstspin.store.listeners.erasing import Eraser
from firstspin.store.listeners.ledger import Ledger
from firstspin.store.listeners.reading import Listeners
from firstspin.store.listeners.reports import Arrival, Outcome, Reports
from firstspin.store.transport.topics import Outgoing, stream_of

NOW = 1_700_000_000


async def apply(database, *reports, origin="request", at=NOW, live=True):
    batch = Reports()
    batch.add(reports, Arrival(origin, 0, at, live))
    ledger = Ledger(database, lambda event: Outgoing(PREFERENCES_CHANGED, "", event))
    return Outcome.of(await ledger.apply(batch, at))


async def erase(database, user, at=NOW):
    eraser = Eraser(database, lambda *fields: Outgoing(USER_DELETED, user, UserDeleted(*fields)))
    await eraser.erase(user, at)


def plays(times, artist="Air", user="ann"):
    return [Listen(user, artist, listened_at=time) for time in times]


async def state(database, user="ann", listeners=None):
    """Playcounts and likes, by name."""
    listeners = listeners or Listeners(database)
    own = (await listeners.read(user)).evidence
    artists = await listeners.artist_names.of(own.played.tolist())
    counts = {artists[a].name: n for a, n in zip(own.played.tolist(), own.plays, strict=True)}
    return counts, {artists[artist].name for artist in own.liked.tolist()}


async def log_of(database, user="ann"):
    return (await Listeners(database).read(user, for_tracks=True)).evidence.log


async def events(database, topic=PREFERENCES_CHANGED):
    entries = await database.command("XRANGE", stream_of(topic.name), "-", "+")
    return [json.loads(fields[b"v"]) for _, fields in entries]


async def everything(database):
    """The names and contents of all keys, end to end."""
    await database.command("CONFIG SET", "rdbcompression", "no")
    names = [key async for key in database.scan(f"{keys.PREFIX}*")]
    dumps = await database.ask(*(("DUMP", key) for key in names))
    return " ".join(names).encode() + b"".join(filter(None, dumps))


async def held_to(check, *strategies):
    """Run a coroutine function as a property test, on this test's event loop."""
    loop = asyncio.get_running_loop()

    @given(example=st.tuples(*strategies))
    def property_holds(example):
        asyncio.run_coroutine_threadsafe(check(*example), loop).result()

    await asyncio.to_thread(property_holds)
