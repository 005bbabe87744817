"""Looks over the open lists and the users, for the figures that no window gives."""

from typing import NamedTuple

import numpy as np

from firstspin.evaluation.live.windows import SIGNALS
from firstspin.store import Database, keys
from firstspin.store.listeners.editing import Records
from firstspin.store.listeners.news import picture_digest
from firstspin.store.listeners.records import PICTURE
from firstspin.store.monitor.lists import ListId, open_key
from firstspin.store.monitor.state import CLOCKS

SURVEYED = 1_000  # lists, and users


class Survey(NamedTuple):
    open_lists: int
    latest_lists: list[bytes]
    artists: int
    avatars: int  # among evenly spaced users
    default_avatars: int


async def survey(database: Database) -> Survey:
    sets = [open_key(clock, signal) for clock in CLOCKS for signal in SIGNALS]
    sizes = await database.read(*(("ZCARD", key) for key in sets))
    latest: list[bytes] = []
    for key, size in zip(sets, sizes, strict=True):
        if size and len(latest) < SURVEYED:
            latest += await database.command("ZRANGE", key, len(latest) - SURVEYED, -1)
    lists = (
        await database.read(*(ListId.parse(each).reading() for each in latest)) if latest else []
    )
    artists = await database.command("HGET", keys.CATALOG_STATE.key(), "artists")
    return Survey(
        sum(sizes), list(filter(None, lists)), int(artists or 0), *await _count_avatars(database)
    )


async def _count_avatars(database: Database) -> tuple[int, int]:
    """How many of the surveyed users have one, and how many of those are flat or widely shared."""
    records, settings = Records(database), database.settings
    if not int(await database.command("HGET", keys.AVATARS.key(), settings.descriptor) or 0):
        return 0, 0
    last = await records.last_number()
    names = await records.names_of(np.linspace(1, last, min(last, SURVEYED), dtype=np.int32))
    pictures = [record.picture for record in await records.read(filter(None, names), [PICTURE])]
    codes = [picture.codes for picture in pictures if picture.descriptor == settings.descriptor]
    sharers = await database.ask(
        *(("SCARD", keys.SHARERS.key(picture_digest(each))) for each in codes if each)
    )
    return len(codes), len(codes) - sum(n < settings.generic_avatar_users for n in sharers)
