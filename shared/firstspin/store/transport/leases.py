"""Work that one replica does at a time."""

import time
from contextlib import suppress
from secrets import token_hex
from typing import Self

from redis.exceptions import RedisError

from firstspin.errors import UnavailableError
from firstspin.store import Database, keys
from firstspin.store.transactions import Transaction


class Lease:
    """Passes to another replica when it is given up, or has not been held for `seconds`."""

    def __init__(self, database: Database, name: str, seconds: float = 3.0) -> None:
        self._database = database
        self._key = keys.LEASE.key(name)
        self._seconds = seconds
        self._holder = token_hex(8)
        self._renew_at = 0.0

    async def hold(self) -> bool:
        """Take or keep the lease, unless another has it. Cheap enough to call in a loop."""
        now = time.monotonic()
        if now >= self._renew_at:
            if not await self._set(milliseconds=round(self._seconds * 1000)):
                return False
            self._renew_at = now + self._seconds / 3
        return True

    async def _set(self, milliseconds: int) -> bool:
        key, holder = self._key, self._holder
        _, held = await self._database.run(
            # LT shortens a lease that was taken while Redis's clock was ahead.
            Transaction(
                ("SET", key, holder, "NX", "PX", milliseconds),
                ("PEXPIRE", key, round(self._seconds * 1000), "LT"),
            ),
            Transaction(("PEXPIRE", key, milliseconds)).only_if(holder, "GET", key),
        )
        return held is not None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with suppress(RedisError, OSError, UnavailableError):
            await self._set(milliseconds=1)
