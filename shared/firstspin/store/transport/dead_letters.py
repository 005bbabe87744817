"""The latest dead letters, for operators to read."""

import time
from collections.abc import Iterable

import msgspec

from firstspin.events import DeadLetter
from firstspin.store import Database, keys
from firstspin.store.transactions import Transaction

MOST_KEPT = 10_000


class DeadLetters:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._key = keys.DEAD_LETTERS.key()

    async def add(self, letters: Iterable[DeadLetter]) -> None:
        added = (("ZADD", self._key, each.at, msgspec.json.encode(each)) for each in letters)
        await self._database.write(
            Transaction(*added, ("ZREMRANGEBYRANK", self._key, 0, -MOST_KEPT - 1))
        )

    async def expire(self) -> int:
        oldest = time.time() - self._database.settings.dead_letter_days * 86_400
        removed: int = await self._database.command("ZREMRANGEBYSCORE", self._key, "-inf", oldest)
        return removed

    async def latest(self, count: int) -> tuple[int, list[DeadLetter]]:
        """How many are kept, and the newest of them."""
        values = await self._database.command("ZRANGE", self._key, 0, count - 1, "REV")
        letters = [msgspec.json.decode(value, type=DeadLetter) for value in values]
        return await self._database.command("ZCARD", self._key), letters
