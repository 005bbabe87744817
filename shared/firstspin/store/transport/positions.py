"""How far each shared subscription has read. Kept beside the state, so a backup holds both."""

from collections.abc import Sequence
from typing import NamedTuple

from firstspin.store import Database, keys
from firstspin.store.transactions import Transaction


class Position(NamedTuple):
    """A step through a topic. Only the bus that made `before` and `after` reads them."""

    name: str
    before: str
    after: str


class PositionMovedError(Exception):
    """Redis holds another position: a rival replica went ahead, or a backup was restored."""


class Positions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._key = keys.POSITIONS.key()

    async def open(self, name: str, default: str) -> str:
        """The stored position, which becomes `default` if there is none."""
        return await self._replace(name, "", default)

    async def read(self, names: Sequence[str]) -> list[str | None]:
        stored = await self._database.command("HMGET", self._key, *names) if names else []
        return [text and text.decode() for text in stored]

    async def advance(self, position: Position) -> None:
        if await self._replace(*position) != position.after:
            raise PositionMovedError(position.name)

    async def _replace(self, name: str, before: str, after: str) -> str:
        """What is stored afterwards. A failover may undo it, which only repeats a batch."""
        read = ("HGET", self._key, name)
        _, stored = await self._database.run(
            Transaction(("HSET", self._key, name, after)).only_if(before, *read), Transaction(read)
        )
        assert stored
        return str((stored[0] or b"").decode())
