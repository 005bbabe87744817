"""What all the monitor's parts share. Its keys are in one place.

A list is on one of two clocks, `live` or `replay`. A user's lists go by name, since a newcomer has
no number yet.
"""

from typing import NamedTuple

from firstspin.store import Database, keys
from firstspin.store.transactions import Transaction

CLOCKS = ("live", "replay")

# An erasure, or a clock that moves, raises the edition. A write that began before is made again.
NEW_EDITION = ("HINCRBY", keys.MONITOR_STATE.key(), "edition", 1)
READ_EDITION = ("HGET", keys.MONITOR_STATE.key(), "edition")


class Reading(NamedTuple):
    """A clock, and the time until which it has had every listen."""

    replay: str | None  # None is the live clock
    time: float

    @property
    def clock(self) -> str:
        return "live" if self.replay is None else "replay"


def in_edition(edition: bytes | None) -> Transaction:
    return Transaction().only_if(edition or b"", *READ_EDITION)


async def keep_latest(database: Database, key: str, size: int, kept_bytes: int) -> None:
    """Cut the beginning off a string of this size, once it is a fifth too long."""
    if size >= 1.2 * kept_bytes:
        latest = await database.command("GETRANGE", key, size - kept_bytes, size - 1)
        # If it has changed meanwhile, the next write cuts it.
        await database.run(
            Transaction(("SET", key, latest, "KEEPTTL")).only_if(size, "STRLEN", key)
        )


class Summaries:
    """What `GET /v1/quality` and the gauges show."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def read(self) -> bytes | None:
        summary: bytes | None = await self._database.command(
            "HGET", keys.MONITOR_STATE.key(), "summary"
        )
        return summary

    async def save(self, summary: bytes) -> None:
        await self._database.run(
            Transaction(("HSET", keys.MONITOR_STATE.key(), "summary", summary))
        )

    async def mode(self) -> str:
        mode: bytes | None = await self._database.command("HGET", keys.SWITCHES.key(), "mode")
        return (mode or b"normal").decode()
