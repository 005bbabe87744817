"""How much each scrobbler's token has sent, counted in Redis so that all gateways agree."""

from firstspin.store import Database, keys
from firstspin.store.listeners.tokens import token_digest
from firstspin.store.transactions import Transaction

DAY_SECONDS = 86_400


class Allowances:
    """A token's day begins with the first thing that it sends."""

    def __init__(self, database: Database, a_day: int) -> None:
        self._database = database
        self._a_day = a_day

    async def spend(self, token: str, amount: int) -> int:
        """0, or else the seconds to wait. The request that uses up the rest is still let in."""
        spent, seconds_left = await self._add(token, amount)
        if spent - amount < self._a_day:
            return 0
        await self.give_back(token, amount)
        return max(1, seconds_left)

    async def give_back(self, token: str, amount: int) -> None:
        await self._add(token, -amount)

    async def _add(self, token: str, amount: int) -> tuple[int, int]:
        key = keys.ALLOWANCE.key(token_digest(token))
        # LT starts the day, and also shortens one that began while Redis's clock was ahead.
        steps = Transaction(
            ("INCRBY", key, amount), ("EXPIRE", key, DAY_SECONDS, "LT"), ("TTL", key)
        )
        [replies] = await self._database.run(steps)
        assert replies
        return replies[0], replies[2]
