"""Upgrades a Redis in place. Format 1's keys are only read until format 2's are whole."""

import logging
import time
from contextlib import suppress

import msgspec
from redis.exceptions import ResponseError

from firstspin.errors import InputError
from firstspin.events import TOPICS
from firstspin.store import FORMAT, Database, keys
from firstspin.store.aof import note_erasure
from firstspin.store.backup.filling import Filling
from firstspin.store.backup.format_1.migration import Upgraded, migrate
from firstspin.store.backup.format_1.reader import Format1
from firstspin.store.transactions import Transaction
from firstspin.store.transport.topics import stream_of

SILENT_SECONDS = 10  # after which a service of format 1 counted as gone
KEYS_A_DELETE = 1_000

log = logging.getLogger(__name__)


async def upgrade(database: Database) -> Upgraded | None:
    """For an unopened database. None if it held no format 1. After any fault, run it again."""
    old, upgraded = Format1(database), None
    meta = await old.meta()
    if meta.get("format") != "1":
        return None
    if not await database.command("HEXISTS", keys.META.key(), "upgraded"):
        log.info("upgrading the data from format 1", extra={"users": meta.get("users", 0)})
        upgraded = await _write_format_2(database, old, meta)
        log.info("upgraded the data", extra=msgspec.structs.asdict(upgraded))
        if advice := upgraded.advice():
            log.warning(advice)
    await _remove_format_1(database, old)
    return upgraded


async def running_services(database: Database) -> set[str]:
    """Those of format 1 that have given a sign of life lately."""
    beats = [msgspec.json.decode(beat) async for _, beat in Format1(database).fields("health")]
    return {each["service"] for each in beats if abs(time.time() - each["at"]) < SILENT_SECONDS}


async def _write_format_2(database: Database, old: Format1, meta: dict[str, str]) -> Upgraded:
    like_after, done = database.settings.like_after, ("HSET", keys.META.key(), "upgraded", 1)
    if "artists" in meta and int(meta["like_after"]) != like_after:
        counted_with = f"FIRSTSPIN_LIKE_AFTER={meta['like_after']}"
        raise InputError(f"The data was counted with {counted_with}, not {like_after}.")
    filling = Filling(database)
    if not await filling.begin():
        if "users" in meta or "artists" in meta:
            raise InputError(
                "Redis holds data in both formats, so an earlier version has run on it since: "
                "export that with the earlier version, and delete the keys that begin with `fs:`."
            )
        await database.commit(Transaction(done))
        return Upgraded()
    if "importing" in meta:  # it holds half an export, and waits for a whole one as it did before
        await database.commit(Transaction(done))
        return Upgraded()

    upgraded = await migrate(old, filling)
    await _carry_over_the_bus(old, filling)
    if await old.meta() != meta:
        raise InputError("An earlier version is still writing: stop its services, and try again.")
    await filling.finish(done)
    return upgraded


async def _carry_over_the_bus(old: Format1, filling: Filling) -> None:
    """Events keep their ids, by which a listen with no time is known."""
    for topic in TOPICS:
        stream = stream_of(topic.name)
        await filling.write([("UNLINK", stream)])
        async for entry_id, key, value in old.unread(topic.name):
            await filling.write([("XADD", stream, entry_id, "k", key, "v", value)])
    await filling.write([("UNLINK", keys.POSITIONS.key())])
    async for name, position in old.fields("positions"):
        if name.startswith(b"kafka:"):
            await filling.write([("HSET", keys.POSITIONS.key(), name, position)])


async def _remove_format_1(database: Database, old: Format1) -> None:
    """Only a stamp stays, which makes earlier versions refuse to start."""
    meta = old.key("meta")
    await database.command("HSET", meta, "importing", 1)  # which stops an earlier version's writes
    doomed: list[str] = []
    async for key in database.scan(old.key("*")):
        if key != meta:
            doomed.append(key)
        if len(doomed) == KEYS_A_DELETE:
            await database.command("UNLINK", *doomed)
            doomed.clear()
    if doomed:
        await database.command("UNLINK", *doomed)
    # The gateway sees to it that an erasure leaves the AOF, should this rewrite fail.
    await database.write(Transaction(*note_erasure(time.time())))
    await database.command("HSET", meta, "format", FORMAT)
    with suppress(ResponseError):
        if (await database.safeguards(database.servers.primary_of(meta))).has_aof:
            await database.command("BGREWRITEAOF")
