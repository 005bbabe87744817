"""The latest dead letters, for operators to read."""

import time
from collections.abc import Iterable

import msgspec

from firstspin.events import DeadLetter
from firstspin.store import Database, key

MOST_KEPT = 10_000


class DeadLetters:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._key = key("dead-letters")

    async def add(self, letters: Iterable[DeadLetter]) -> None:
        by_time = (word for letter in letters for word in (letter.at, msgspec.json.encode(letter)))
        await self._database.command("ZADD", self._key, *by_time)
        await self._database.command("ZREMRANGEBYRANK", self._key, 0, -MOST_KEPT - 1)

    async def expire(self) -> int:
        oldest = time.time() - self._database.settings.dead_letter_days * 86_400
        removed: int = await self._database.command("ZREMRANGEBYSCORE", self._key, "-inf", oldest)
        return removed

    async def latest(self, count: int) -> tuple[int, list[DeadLetter]]:
        """How many are kept, and the newest of them."""
        values = await self._database.command("ZRANGE", self._key, 0, count - 1, "REV")
        letters = [msgspec.json.decode(value, type=DeadLetter) for value in values]
        return await self._database.command("ZCARD", self._key), letters
