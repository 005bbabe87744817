"""The monitor's open lists, what their users did, and the scores. See lua/monitor_keys.lua."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from firstspin.store import Database, key
from firstspin.store.connections import Argument

ROWS_A_CALL = 500  # Redis serves nobody else meanwhile
SURVEYED = 1_000  # lists, and users


class Reading(NamedTuple):
    """A clock, and the time until which it has had every listen."""

    replay: str | None  # None is the live clock
    time: float

    @property
    def clock(self) -> str:
        return "live" if self.replay is None else "replay"


class Candidate(NamedTuple):
    user: str
    number: int  # 0 for a user who is not known
    at: float
    source: str
    lot: int  # the lowest are kept when there are too many
    list: bytes


class Due(NamedTuple):
    id: bytes
    user: bytes
    list: bytes
    outcomes: bytes


class Survey(NamedTuple):
    open_lists: int
    latest_lists: list[bytes]
    artists: int
    avatars: int  # in a sample of users
    default_avatars: int


class MonitorStore:
    def __init__(self, database: Database) -> None:
        self._settings = database.settings
        self._call, self._command = database.call, database.command

    async def watch(
        self, clock: str, candidates: Sequence[Candidate], period: int, most_a_period: int
    ) -> None:
        for fields in _flat_pages(candidates):
            await self._call("monitor_watch", clock, period, most_a_period, *fields)

    async def note(self, outcomes: Sequence[tuple[int, bytes]]) -> None:
        for fields in _flat_pages(outcomes):
            await self._call("monitor_note", *fields)

    async def erase(self, user: str, number: int | None, now: float) -> None:
        await self._call("monitor_erase", user, number or 0, now)

    async def advance(self, reading: Reading) -> None:
        while not await self._call(
            "monitor_clock", reading.clock, reading.replay or "", reading.time
        ):
            pass

    async def replay_reading(self) -> Reading | None:
        name, time = await self._command("HMGET", key("monitor"), "replay_name", "replay")
        return None if name is None else Reading(name.decode(), float(time))

    async def due(self, reading: Reading, signal: str, window: int) -> list[Due]:
        """Some of the lists whose window has ended, oldest first."""
        clock = (reading.clock, reading.replay or "")
        rows = await self._call("monitor_due", *clock, signal, reading.time - window, ROWS_A_CALL)
        return [Due(*row) for row in rows]

    async def close(
        self, signal: str, scores: Iterable[tuple[bytes, bytes]], kept_bytes: int
    ) -> None:
        """Store (id, score) pairs."""
        await self._call("monitor_close", signal, kept_bytes, *chain(*scores))

    async def scored(self, signal: str) -> bytes:
        return await self._command("GET", key("monitor", "scored", signal)) or b""

    async def survey(self) -> Survey:
        pictures = (self._settings.descriptor, self._settings.generic_avatar_users)
        return Survey(*await self._call("monitor_survey", SURVEYED, *pictures))

    async def summary(self) -> bytes | None:
        summary: bytes | None = await self._command("HGET", key("monitor"), "summary")
        return summary

    async def save_summary(self, summary: bytes) -> None:
        await self._command("HSET", key("monitor"), "summary", summary)

    async def mode(self) -> str:
        return str((await self._command("HGET", key("meta"), "mode") or b"normal").decode())


def _flat_pages(rows: Sequence[tuple[Argument, ...]]) -> Iterator[Iterable[Argument]]:
    for start in range(0, len(rows), ROWS_A_CALL):
        yield chain.from_iterable(rows[start : start + ROWS_A_CALL])
