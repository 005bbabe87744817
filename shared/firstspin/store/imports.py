"""When each import was first seen, which stays its date however often it is sent again."""

from firstspin.store import Database


class Imports:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def first_seen(self, name: str, now: float) -> float:
        return float(await self._database.call("first_seen", name, now))
