"""Redis's append-only file, which keeps deleted bytes and torn writes until it is rewritten."""

import logging
from contextlib import suppress

from redis.exceptions import ResponseError

from firstspin.store import Database, key

TRIMMED_WITHIN_SECONDS = 15  # by when a user's last events have left the streams

log = logging.getLogger(__name__)


class AppendOnlyFile:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._settled_run: object = None  # the start of the server that has been seen to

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
        if not server["aof_enabled"] or server["run_id"] == self._settled_run:
            return
        if not server["aof_rewrites"] and await self._truncates():
            try:
                await self._database.command("BGREWRITEAOF")
            except ResponseError as error:
                log.warning("the AOF was not rewritten", extra={"fault": str(error)})
        self._settled_run = server["run_id"]

    async def _truncates(self) -> bool:
        with suppress(ResponseError):  # a managed server may hide its settings
            return b"no" not in await self._database.command("CONFIG", "GET", "aof-load-truncated")
        return True
