"""Redis's append-only file, which keeps deleted bytes and torn writes until it is rewritten."""

from contextlib import suppress

from redis.exceptions import ResponseError

from firstspin.store import Database, key

TRIMMED_WITHIN_SECONDS = 15  # by when a user's last events have left the streams


class AppendOnlyFile:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def note_erasure(self, now: float) -> None:
        await self._database.call("note_erasure", now)

    async def rewrite_if_due(self, now: float) -> None:
        """Waits half the deadline, so that many erasures share one rewrite."""
        first = await self._database.command("HGET", key("meta"), "first_erasure")
        if first and now - float(first) >= self._database.settings.erase_within / 2:
            if (await self._database.info())["aof_enabled"]:
                await self._database.command("BGREWRITEAOF")
            await self._database.call("aof_rewritten", now - TRIMMED_WITHIN_SECONDS)

    async def rewrite_after_restart(self) -> None:
        """A server that truncates a torn transaction keeps its first part, for the next start."""
        server = await self._database.info()
        is_rewritten = server["aof_rewrites"] and server["aof_last_bgrewrite_status"] == "ok"
        is_waiting = server["aof_rewrite_in_progress"] or server["aof_rewrite_scheduled"]
        if server["aof_enabled"] and not (is_rewritten or is_waiting) and await self._truncates():
            await self._database.command("BGREWRITEAOF")

    async def _truncates(self) -> bool:
        with suppress(ResponseError):  # a managed server may hide its settings
            return b"no" not in await self._database.command("CONFIG", "GET", "aof-load-truncated")
        return True
