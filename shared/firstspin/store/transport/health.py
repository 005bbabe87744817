"""Each running replica's latest word on itself."""

import time

import msgspec

from firstspin.store import Database, keys

HEARTBEAT_SECONDS = 1.0
SILENT_SECONDS = 10  # after which a replica counts as gone


class Heartbeat(msgspec.Struct):
    service: str
    replica: str
    ready: bool
    lag: int
    model: int | None = None  # the version that it serves
    at: float = msgspec.field(default_factory=time.time)


class Heartbeats:
    def __init__(self, database: Database) -> None:
        self._command = database.command
        self._key = keys.HEALTH.key()

    async def beat(self, heartbeat: Heartbeat) -> None:
        field = f"{heartbeat.service}/{heartbeat.replica}"
        await self._command("HSET", self._key, field, msgspec.json.encode(heartbeat))

    async def leave(self, service: str, replica: str) -> None:
        await self._command("HDEL", self._key, f"{service}/{replica}")

    async def forget_all(self) -> None:
        await self._command("DEL", self._key)

    async def current(self) -> list[Heartbeat]:
        alive = []
        for value in await self._command("HVALS", self._key):
            heartbeat = msgspec.json.decode(value, type=Heartbeat)
            if abs(time.time() - heartbeat.at) < SILENT_SECONDS:
                alive.append(heartbeat)
            else:
                await self.leave(heartbeat.service, heartbeat.replica)
        return alive
