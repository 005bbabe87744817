"""How far each shared subscription has read. Kept beside the state, so a backup holds both."""

from collections.abc import Sequence
from typing import NamedTuple

from firstspin.store import Database, key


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

    async def open(self, name: str, default: str) -> str:
        """The stored position, which becomes `default` if there is none."""
        stored: bytes = await self._database.call("open_position", name, default)
        return stored.decode()

    async def read(self, names: Sequence[str]) -> list[str | None]:
        stored = await self._database.command("HMGET", key("positions"), *names) if names else []
        return [text and text.decode() for text in stored]

    async def advance(self, position: Position) -> None:
        if not await self._database.call("advance", *position):
            raise PositionMovedError(position.name)
