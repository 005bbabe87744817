"""Redis's append-only file, which keeps deleted bytes and torn writes until it is rewritten."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from redis.exceptions import ResponseError

from firstspin.errors import UnavailableError
from firstspin.store import Database, keys
from firstspin.store.transactions import Command, Transaction

TRIMMED_WITHIN_SECONDS = 15  # by when a user's last events have left the streams
POLL_SECONDS = 0.25

Send = Callable[..., Awaitable[Any]]  # a command to one server


def note_erasure(now: float) -> list[Command]:
    """The commands that go with any deletion of personal data."""
    meta = keys.META.key()
    return [("HSETNX", meta, "first_erasure", now), ("HINCRBY", meta, "erasures", 1)]


class AppendOnlyFiles:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._meta = keys.META.key()
        self._settled_runs: set[str] = set()  # the starts of servers that have been seen to

    async def erased_for(self) -> float | None:
        """Seconds since the earliest erasure that a file may still hold."""
        first = await self._database.command("HGET", self._meta, "first_erasure")
        return abs(time.time() - float(first)) if first else None  # a clock may have been wrong

    async def rewrite_if_due(self) -> None:
        """Waits half the deadline, so that many erasures share one rewrite.

        The erasures stay on record until every server's rewrite is known to have succeeded.
        """
        database, waited = self._database, await self.erased_for()
        if waited is None or waited < database.settings.erase_within / 2:
            return
        began, covered = time.time(), await database.command("HGET", self._meta, "erasures")
        await asyncio.sleep(TRIMMED_WITHIN_SECONDS)
        for primary in database.servers.primaries():
            safeguards = await database.safeguards(primary)
            await _rewrite(partial(database.command, on=primary))
            for host, port in safeguards.replicas if safeguards.has_aof else ():
                async with database.servers.direct(host, port) as replica:
                    await _rewrite(replica.execute_command)
        await database.write(
            Transaction(("HSET", self._meta, "first_erasure", began)),
            Transaction(("HDEL", self._meta, "first_erasure")).only_if(
                covered or "", "HGET", self._meta, "erasures"
            ),
        )

    async def rewrite_after_restart(self) -> None:
        """A server that truncates a torn transaction keeps its first part, for the next start."""
        for primary in self._database.servers.primaries():
            send = partial(self._database.command, on=primary)
            server = await self._database.info(primary)
            if server.get("aof_enabled") and server["run_id"] not in self._settled_runs:
                if not server["aof_rewrites"] and await _truncates(send):
                    await _rewrite(send)
                self._settled_runs.add(server["run_id"])


async def _rewrite(send: Send) -> None:
    """Raises if the server refuses, or if the rewrite fails."""

    async def once_idle() -> dict[str, Any]:
        while True:
            state: dict[str, Any] = await send("INFO", "persistence")
            if not (state.get("aof_rewrite_in_progress") or state.get("aof_rewrite_scheduled")):
                return state
            await asyncio.sleep(POLL_SECONDS)

    before = await once_idle()  # a rewrite that is under way may hold what was erased
    if before.get("aof_enabled"):
        await send("BGREWRITEAOF")
        after = await once_idle()
        is_restarted = after["aof_rewrites"] <= before["aof_rewrites"]
        if is_restarted or after["aof_last_bgrewrite_status"] != "ok":
            raise UnavailableError("Redis could not rewrite its AOF; see its log.")


async def _truncates(send: Send) -> bool:
    with suppress(ResponseError):  # a managed server may hide its settings
        return "no" not in (await send("CONFIG GET", "aof-load-truncated")).values()
    return True
