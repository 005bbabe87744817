"""Redis. Only this package knows key names, and most of them only lua/prelude.lua does."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import cache
from hashlib import sha1
from importlib.resources import files
from secrets import token_hex
from typing import Any

from redis.asyncio import ConnectionPool, Redis
from redis.exceptions import NoScriptError, RedisError, ResponseError

from firstspin.errors import InputError, UnavailableError
from firstspin.settings import Settings
from firstspin.store.connections import TIMEOUT_SECONDS, Argument, Connections

PREFIX = "fs:"
FORMAT = 1
OLDEST_REDIS = 7


def key(*parts: object) -> str:
    return PREFIX + ":".join(map(str, parts))


class ScriptError(RuntimeError):
    """A script failed on its data, and would again. Redis's own faults stay RedisErrors."""


@cache
def _script(name: str) -> tuple[str, str]:
    """A script's digest and source: the prelude, the files it includes, and itself."""
    folder = files(__package__) / "lua"
    body = (folder / f"{name}.lua").read_text()
    included = [line.split()[-1] for line in body.splitlines() if line.startswith("-- include ")]
    parts = [(folder / f"{part}.lua").read_text() for part in ("prelude", *included)]
    source = "\n".join([*parts, body])
    return sha1(source.encode(), usedforsecurity=False).hexdigest(), source


class Database:
    """A connection pool to a Redis that holds firstspin's format."""

    def __init__(self, redis: Redis, settings: Settings) -> None:
        self.redis = redis
        self.settings = settings
        self.connections = Connections(redis.connection_pool)
        self.command = self.connections.command
        self.identity = ""  # tells this database's channels from those of others on the server

    async def call(self, script: str, *arguments: Argument) -> Any:
        """Run lua/<script>.lua."""
        digest, source = _script(script)
        try:
            try:
                return await self.command("EVALSHA", digest, 0, *arguments)
            except NoScriptError:
                return await self.command("EVAL", source, 0, *arguments)
        except ResponseError as error:
            if str(error).startswith(("user_script", "WRONGTYPE")):
                raise ScriptError(f"{script}: {error}") from error
            raise

    async def commit(self, script: str, *arguments: Argument) -> Any:
        """Run a script whose writes someone will be told are safe."""
        reply = await self.call(script, *arguments)
        # Redis answers the write that finds its disk full, and only refuses what comes after.
        await self.command("PING")
        return reply

    async def info(self) -> dict[str, Any]:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            return dict(await self.redis.info())

    async def check(self) -> None:
        """Refuse a server or data that would lose or misread anything, leaving it untouched."""
        server = await self.info()
        if int(str(server["redis_version"]).split(".")[0]) < OLDEST_REDIS:
            raise InputError(f"Redis is {server['redis_version']}, and {OLDEST_REDIS} is needed.")
        if server["maxmemory"] and server["maxmemory_policy"] != "noeviction":
            raise InputError("Redis may evict keys: set its maxmemory-policy to noeviction.")
        like_after = self.settings.like_after
        stored_format, stored_like_after, identity = await self.call(
            "open", FORMAT, like_after, token_hex(8)
        )
        if stored_format != str(FORMAT).encode():
            raise InputError(
                f"The data is in format {stored_format.decode()}, and this version reads {FORMAT}."
            )
        if int(stored_like_after) != like_after:
            raise InputError(
                f"The data was counted with FIRSTSPIN_LIKE_AFTER={int(stored_like_after)}, "
                f"not {like_after}."
            )
        self.identity = identity.decode()


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[Database]:
    if settings.redis_url is None:
        raise InputError("FIRSTSPIN_REDIS_URL is not set.")
    try:
        # redis-py's own timeout costs a task for each write, and can swallow a cancellation.
        pool = ConnectionPool.from_url(
            settings.redis_url.get_secret_value(), protocol=2, socket_timeout=None
        )
    except ValueError as error:
        raise InputError(f"FIRSTSPIN_REDIS_URL is not valid: {error}") from None
    async with Redis.from_pool(pool) as redis:
        database = Database(redis, settings)
        async with aclosing(database.connections):
            try:
                await database.check()
            except (RedisError, TimeoutError) as error:
                raise UnavailableError(f"Redis is not available: {error}") from None
            yield database
