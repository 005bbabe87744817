"""One Redis, one under Sentinel, or a Redis Cluster, behind one interface."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any, Protocol
from urllib.parse import urlsplit

from redis.asyncio import ConnectionPool, Redis, RedisCluster, Sentinel
from redis.asyncio.client import PubSub
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException, ResponseError

from firstspin.errors import InputError, UnavailableError
from firstspin.store.transactions import Command, Word

OLDEST_REDIS = 7
CONNECT_SECONDS = 2
SENTINEL_PORT = 26379

_OPTIONS: dict[str, Any] = {
    "protocol": 2,
    # redis-py's own timeout costs a task for each write, and can swallow a cancellation.
    "socket_timeout": None,
    "socket_connect_timeout": CONNECT_SECONDS,
    "retry": Retry(NoBackoff(), 0),  # callers repeat what is safe to repeat
    "max_connections": 1_000,
}


class Servers(Protocol):
    """A server is given by its name. Where there is one primary, any name means that one."""

    def primaries(self) -> list[str]: ...

    def primary_of(self, key: str) -> str: ...

    async def command(self, *words: Word, on: str | None = None) -> Any:
        """Send a command to that server, or else to the one that has its key."""

    async def pipeline(self, commands: Sequence[tuple[str, Command]]) -> list[Any]:
        """Send (primary, command) pairs, each primary's in order on one connection.

        A refusal is returned in place of its reply, and no redirection is followed.
        """

    async def look_again(self, key: str) -> None:
        """Find the key's primary anew, since the one that was asked no longer is it."""

    def pubsub(self, on: str) -> PubSub: ...

    def direct(self, host: str, port: int) -> Redis:
        """A new client for one server, such as a replica, with the same credentials."""


class OnePrimary:
    def __init__(self, redis: Redis, options: dict[str, Any]) -> None:
        self._redis = redis
        self._options = options

    def primaries(self) -> list[str]:
        return ["Redis"]

    def primary_of(self, key: str) -> str:
        return "Redis"

    async def command(self, *words: Word, on: str | None = None) -> Any:
        return await self._redis.execute_command(*words)  # type: ignore[no-untyped-call]

    async def pipeline(self, commands: Sequence[tuple[str, Command]]) -> list[Any]:
        if len(commands) == 1:  # which costs less without a pipeline
            try:
                return [await self.command(*commands[0][1])]
            except ResponseError as refusal:
                return [refusal]
        pipeline = self._redis.pipeline(transaction=False)
        for _, command in commands:
            pipeline.execute_command(*command)
        return await pipeline.execute(raise_on_error=False)

    async def look_again(self, key: str) -> None:
        await self._redis.connection_pool.disconnect(inuse_connections=False)

    def pubsub(self, on: str) -> PubSub:
        return self._redis.pubsub()

    def direct(self, host: str, port: int) -> Redis:
        return _direct(self._options, host, port)


class Cluster:
    def __init__(self, cluster: RedisCluster, options: dict[str, Any]) -> None:
        self._cluster = cluster
        self._options = options

    def primaries(self) -> list[str]:
        return [node.name for node in self._cluster.get_primaries()]

    def primary_of(self, key: str) -> str:
        with _as_passing_fault():
            node = self._cluster.get_node_from_key(key)
        assert node
        return node.name

    async def command(self, *words: Word, on: str | None = None) -> Any:
        with _as_passing_fault():
            return await self._cluster.execute_command(*words, target_nodes=on and self._node(on))

    async def pipeline(self, commands: Sequence[tuple[str, Command]]) -> list[Any]:
        pipeline = self._cluster.pipeline()
        for primary, command in commands:
            pipeline.execute_command(*command, target_nodes=self._node(primary))
        with _as_passing_fault():
            return await pipeline.execute(raise_on_error=False, allow_redirections=False)

    async def look_again(self, key: str) -> None:
        with _as_passing_fault():
            await self._cluster.exists(key)  # the client learns from the redirection

    def pubsub(self, on: str) -> PubSub:
        return self._cluster.pubsub(node=self._node(on))

    def direct(self, host: str, port: int) -> Redis:
        return _direct(self._options, host, port)

    def _node(self, name: str) -> Any:
        if (node := self._cluster.get_node(node_name=name)) is None:
            raise UnavailableError(f"{name} has left the cluster.")
        return node


@contextmanager
def _as_passing_fault() -> Iterator[None]:
    try:
        yield
    except RedisClusterException as error:  # which is no RedisError
        raise UnavailableError(f"The Redis Cluster is not available: {error}") from None


def _direct(options: dict[str, Any], host: str, port: int) -> Redis:
    own = {name: value for name, value in options.items() if name not in ("path", "db")}
    if "path" in options:
        del own["connection_class"]
    own |= {"host": host, "port": port}
    return Redis.from_pool(ConnectionPool(**own))


@asynccontextmanager
async def open_servers(url: str) -> AsyncIterator[Servers]:
    """`redis+sentinel://host:port,host:port/NAME` names Sentinels, and any other URL a server."""
    async with AsyncExitStack() as stack:
        try:
            if urlsplit(url).scheme.endswith("+sentinel"):
                redis, options = await _under_sentinel(url, stack)
            else:
                options = {**parse_url(url), **_OPTIONS}
                redis = Redis.from_pool(ConnectionPool(**options))
        except ValueError as error:
            raise InputError(f"FIRSTSPIN_REDIS_URL is not valid: {error}") from None
        stack.push_async_callback(redis.aclose)
        if not (await redis.info("cluster")).get("cluster_enabled"):
            yield OnePrimary(redis, options)
            return
        await redis.aclose()
        cluster = RedisCluster.from_url(url, require_full_coverage=False, **_OPTIONS)
        with _as_passing_fault():
            await stack.enter_async_context(cluster)
        yield Cluster(cluster, options)


async def _under_sentinel(url: str, stack: AsyncExitStack) -> tuple[Redis, dict[str, Any]]:
    parts = urlsplit(url)
    credentials, _, addresses = parts.netloc.rpartition("@")
    name, _, database = parts.path.strip("/").partition("/")
    if not name:
        raise ValueError("it must end in the name that the Sentinels have for the primary")
    scheme = parts.scheme.removesuffix("+sentinel")
    options: dict[str, Any] = {
        **parse_url(f"{scheme}://{credentials}@primary/{database}?{parts.query}"),
        **_OPTIONS,
    }
    password = options.pop("sentinel_password", None)
    tls = {name: value for name, value in options.items() if name.startswith("ssl_")}
    tls |= {"ssl": True} if scheme == "rediss" else {}
    hosts = [urlsplit(f"//{address}") for address in addresses.split(",")]
    sentinel = Sentinel(
        [(host.hostname or "", host.port or SENTINEL_PORT) for host in hosts],
        sentinel_kwargs={"socket_timeout": CONNECT_SECONDS, "password": password, **tls},
    )
    await stack.enter_async_context(sentinel)
    own = {name: options[name] for name in options.keys() - {"host", "connection_class"}}
    return sentinel.master_for(name, **own | tls), options
