"""When each import was first seen, which stays its date however often it is sent again."""

from firstspin.store import Database, keys
from firstspin.store.transactions import Transaction


class Imports:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def first_seen(self, name: str, now: float) -> float:
        key = keys.IMPORTS.key()
        [replies] = await self._database.write(
            Transaction(("HSETNX", key, name, now), ("HGET", key, name))
        )
        assert replies
        return min(float(replies[1]), now)  # the clock may have been ahead then
