"""When each import was first seen, which stays its date, and the record of its rows."""

from firstspin.store import Database, keys
from firstspin.store.transactions import Transaction

_SIGN = "+"  # before each time that format 2 wrote. Those that came from format 1 have none.


class Imports:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def first_seen(self, name: str, now: float) -> float:
        key = keys.IMPORTS.key()
        [replies] = await self._database.write(
            Transaction(("HSETNX", key, name, f"{_SIGN}{now}"), ("HGET", key, name))
        )
        assert replies
        return min(float(replies[1]), now)  # the clock may have been ahead then

    async def of_format_1(self) -> list[str]:
        seen = await self._whole(keys.IMPORTS)
        return [name for name, time in seen.items() if not time.startswith(_SIGN.encode())]

    async def records(self) -> dict[str, bytes]:
        return await self._whole(keys.IMPORT_RECORDS)

    async def keep(self, digest: str, record: bytes) -> None:
        await self._database.check_not_importing()
        await self._database.commit(
            Transaction(("HSET", keys.IMPORT_RECORDS.key(), digest, record))
        )

    async def _whole(self, family: keys.Family) -> dict[str, bytes]:
        parts = self._database.scan_hash(family.key())
        return {name.decode(): value async for part in parts for name, value in part.items()}
