"""Redis's append-only file, which keeps deleted bytes until it is rewritten."""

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
