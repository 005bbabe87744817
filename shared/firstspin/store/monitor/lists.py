"""Open lists: those that wait for a window to close, and the clocks that close them."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import NamedTuple, Self

from firstspin.evaluation.live.windows import SIGNALS, Signal
from firstspin.store import Database, keys
from firstspin.store.listeners.editing import Records
from firstspin.store.monitor.outcomes import expire_if_unwatched, forget_before
from firstspin.store.monitor.state import (
    NEW_EDITION,
    Reading,
    keep_latest,
)
from firstspin.store.transactions import Command, Transaction

LISTS_A_CALL = 500  # Redis serves nobody else meanwhile


class ListId(NamedTuple):
    """
    >>> ListId.parse(b"live:7:hybrid Ann B")
    ListId(clock='live', period=7, source='hybrid', user='Ann B')
    """

    clock: str
    period: int  # the number of its discovery window
    source: str
    user: str

    @classmethod
    def parse(cls, text: bytes) -> Self:
        field, _, user = text.decode().partition(" ")
        clock, period, source = field.split(":")
        return cls(clock, int(period), source, user)

    def __str__(self) -> str:
        return f"{self.field} {self.user}"

    @property
    def field(self) -> str:
        """Of its user's hash of lists."""
        return f"{self.clock}:{self.period}:{self.source}"

    @property
    def sample_key(self) -> str:
        return keys.MONITOR_SAMPLE.key(f"{self.clock}:{self.period}")

    def reading(self, command: str = "HGET") -> Command:
        return command, keys.MONITOR_LISTS.key(self.user), self.field

    def dropping(self) -> list[Command]:
        sets = [self.sample_key, *(open_key(self.clock, signal) for signal in SIGNALS)]
        return [*(("ZREM", key, str(self)) for key in sets), self.reading("HDEL")]


class Due(NamedTuple):
    id: ListId
    served_at: bytes  # as Redis spells it
    number: int | None  # None for a user who is still not known
    list: bytes
    outcomes: bytes


def open_key(clock: str, signal: Signal) -> str:
    return keys.MONITOR_OPEN.key(f"{clock}:{signal}")


class OpenLists:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._records = Records(database)

    async def advance(self, reading: Reading) -> None:
        """Move a clock forward. Another replay first drops the open lists of the one before."""
        state, clock = keys.MONITOR_STATE.key(), reading.clock
        while True:
            [(now, replay)] = await self._database.read(("HMGET", state, clock, "replay_name"))
            move = Transaction(("HSET", state, clock, repr(reading.time)), NEW_EDITION)
            if reading.replay is not None and reading.replay.encode() != replay:
                await self._drop_replayed()
                move.add("HSET", state, "replay_name", reading.replay)
            elif reading.time <= float(now or 0):
                return
            if all(await self._database.write(move.only_if(now or b"", "HGET", state, clock))):
                return

    async def replay_reading(self) -> Reading | None:
        name, time = await self._database.command(
            "HMGET", keys.MONITOR_STATE.key(), "replay_name", "replay"
        )
        return None if name is None else Reading(name.decode(), float(time))

    async def due(self, reading: Reading, signal: Signal, window: int) -> list[Due]:
        """Some of the lists whose window has ended, oldest first."""
        ended = ("-inf", reading.time - window, "BYSCORE", "LIMIT", 0, LISTS_A_CALL, "WITHSCORES")
        replay, found = await self._database.read(
            ("HGET", keys.MONITOR_STATE.key(), "replay_name"),
            ("ZRANGE", open_key(reading.clock, signal), *ended),
        )
        if not found or (reading.replay is not None and reading.replay.encode() != replay):
            return []
        await self._database.check_not_importing()  # the lists may have come before their outcomes
        ids = list(map(ListId.parse, found[::2]))
        numbers = await self._numbers_of({each.user for each in ids})
        replies = await self._database.read(
            *(each.reading() for each in ids),
            *(("GET", keys.MONITOR_OUTCOMES.key(number)) for number in numbers.values()),
        )
        # An export that is made during traffic can hold a list's id without the list.
        if gone := [each for each, stored in zip(ids, replies, strict=False) if not stored]:
            await self.drop(gone)
            return await self.due(reading, signal, window)
        outcomes = dict(zip(numbers, replies[len(ids) :], strict=True))
        return [
            Due(each, served_at, numbers.get(each.user), stored, outcomes.get(each.user) or b"")
            for each, served_at, stored in zip(ids, found[1::2], replies, strict=False)
        ]

    async def close(
        self, signal: Signal, scores: Sequence[tuple[Due, bytes]], kept_bytes: int
    ) -> None:
        """Store the score of each list that is still open, so that each counts once.

        After discovery a list waits for precision, and after that it goes.
        """
        closings: list[Transaction] = []
        tidyings: list[Transaction] = []
        for due, score in scores:
            member, waiting = str(due.id), open_key(due.id.clock, signal)
            closing = Transaction(("APPEND", keys.MONITOR_SCORED.key(signal), score))
            closings.append(closing.only_if(due.served_at, "ZSCORE", waiting, member))
            if signal == "discovery":
                closing.add("ZREM", due.id.sample_key, member).add("ZREM", waiting, member)
                closing.add("ZADD", open_key(due.id.clock, "precision"), due.served_at, member)
            else:
                closing.commands += due.id.dropping()
        if signal == "precision":
            for number, due in {due.number: due for due, _ in scores if due.number}.items():
                forgetting = forget_before(number, due.outcomes, float(due.served_at))
                tidyings += filter(None, [forgetting, expire_if_unwatched(due.id.user, number)])
        replies = await self._database.write(*closings, *tidyings)
        size = max((each[0] for each in replies[: len(closings)] if each), default=0)
        await keep_latest(self._database, keys.MONITOR_SCORED.key(signal), size, kept_bytes)

    async def scored(self, signal: Signal) -> bytes:
        return await self._database.command("GET", keys.MONITOR_SCORED.key(signal)) or b""

    async def drop(self, ids: Collection[ListId]) -> None:
        """They are never scored."""
        numbers = await self._numbers_of({each.user for each in ids})
        await self._database.write(
            Transaction(*chain.from_iterable(each.dropping() for each in ids)),
            *(expire_if_unwatched(user, number) for user, number in numbers.items()),
        )

    async def drop_ranks(self, key: str, first: int) -> None:
        """Drop the lists of a sorted set, from this rank on."""
        last = first + LISTS_A_CALL - 1
        while members := await self._database.command("ZRANGE", key, first, last):
            await self.drop(list(map(ListId.parse, members)))

    async def _drop_replayed(self) -> None:
        for signal in SIGNALS:
            await self.drop_ranks(open_key("replay", signal), 0)

    async def _numbers_of(self, users: Iterable[str]) -> dict[str, int]:
        """Of those who are known."""
        records = await self._records.read(users, ())
        return {record.name: record.own.number for record in records if record.account}
