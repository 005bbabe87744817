"""Sends commands on redis-py's connections, past its client and pool, which double their cost."""

import asyncio
from collections.abc import Callable
from typing import Any

from redis.asyncio import ConnectionPool
from redis.asyncio.connection import AbstractConnection

TIMEOUT_SECONDS = 10
MOST_AT_ONCE = 64

Argument = bytes | str | int | float


class Connections:
    def __init__(self, pool: ConnectionPool) -> None:
        self._pool = pool
        self._new_connection: Callable[[], AbstractConnection] = pool.make_connection
        self._idle: list[AbstractConnection] = []
        self._room = asyncio.Semaphore(MOST_AT_ONCE)

    async def command(self, *words: Argument) -> Any:
        """Redis's own reply. It is never retried here: callers repeat what is safe to repeat."""
        async with asyncio.timeout(TIMEOUT_SECONDS), self._room:
            connection = self._idle.pop() if self._idle else self._new_connection()
            try:
                await self._pool.ensure_connection(connection)
                await connection.send_command(*words)
                return await connection.read_response()
            finally:
                self._idle.append(connection)  # one that was interrupted has closed itself

    async def aclose(self) -> None:
        for connection in self._idle:
            await connection.disconnect(nowait=True)
