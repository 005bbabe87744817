"""One Redis, one under Sentinel, or a Redis Cluster, behind one interface."""

import asyncio
import random
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from operator import itemgetter
from typing import Any, Protocol, cast
from urllib.parse import urlsplit

from redis.asyncio import ConnectionPool, Redis, RedisCluster, Sentinel
from redis.asyncio.client import PubSub
from redis.asyncio.cluster import ClusterNode
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.asyncio.sentinel import SentinelConnectionPool
from redis.backoff import NoBackoff
from redis.cluster import get_node_name
from redis.exceptions import RedisClusterException, RedisError, ResponseError

from firstspin.errors import InputError, UnavailableError
from firstspin.retry import PASSING_FAULTS
from firstspin.store.transactions import Command, Word

OLDEST_REDIS = 7
CONNECT_SECONDS = 2
FOLLOW_SECONDS = 1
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

    async def check_in_charge(self, primary: str) -> None:
        """Raise if others have replaced it. A primary that was cut off is the last to know."""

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

    async def check_in_charge(self, primary: str) -> None:
        """There is nobody to ask."""

    def pubsub(self, on: str) -> PubSub:
        return self._redis.pubsub()

    def direct(self, host: str, port: int) -> Redis:
        return _direct(self._options, host, port)


class UnderSentinel(OnePrimary):
    def __init__(
        self, sentinel: Sentinel, name: str, redis: Redis, options: dict[str, Any]
    ) -> None:
        super().__init__(redis, options)
        self._sentinel, self._name = sentinel, name

    async def follow(self) -> None:
        """redis-py asks the Sentinels only when it connects, and would stay with an old primary."""
        pool = cast(SentinelConnectionPool, self._redis.connection_pool)
        await pool.get_master_address()  # type: ignore[no-untyped-call]

    async def check_in_charge(self, primary: str) -> None:
        asked = (each.sentinel_master(self._name) for each in self._sentinel.sentinels)
        answers = await asyncio.gather(*asked, return_exceptions=True)
        views = [answer for answer in answers if isinstance(answer, dict)]
        own_id = (await self._redis.info("server"))["run_id"]
        # The Sentinel that leads a failover knows of it before the others do.
        latest = max(views, key=itemgetter("config-epoch"), default={})
        is_changing = any("failover_in_progress" in view["flags"] for view in views)
        if is_changing or latest.get("runid") != own_id:
            raise UnavailableError("The Sentinels do not confirm that Redis is still the primary.")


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

    async def follow(self) -> None:
        """redis-py looks again after an error, and a server that has gone silent gives none."""
        owners = await _owners_seen_by(random.choice(self._cluster.get_nodes()))
        # redis-py documents no other way to make it read the map of slots again.
        slots = self._cluster.nodes_manager
        is_known = all(slots.get_node_from_slot(slot).name == name for slot, name in owners.items())
        if not (is_known and set(owners.values()) == set(self.primaries())):
            await slots.initialize()

    async def check_in_charge(self, primary: str) -> None:
        others = [node for node in self._cluster.get_nodes() if node.name != primary]
        views = [asyncio.create_task(_owners_seen_by(node)) for node in others]
        try:
            for view in asyncio.as_completed(views):
                with suppress(RedisError):
                    if primary not in (await view).values():
                        raise UnavailableError(f"{primary} is no longer a primary.")
                    return
        finally:
            for task in views:
                task.cancel()
            await asyncio.gather(*views, return_exceptions=True)

    def pubsub(self, on: str) -> PubSub:
        return self._cluster.pubsub(node=self._node(on))

    def direct(self, host: str, port: int) -> Redis:
        return _direct(self._options, host, port)

    def _node(self, name: str) -> Any:
        if (node := self._cluster.get_node(node_name=name)) is None:
            raise UnavailableError(f"{name} has left the cluster.")
        return node


async def _owners_seen_by(node: ClusterNode) -> dict[int, str]:
    """The primary's name at each end of every range of slots."""
    ranges = await node.execute_command("CLUSTER SLOTS")
    return {
        slot: get_node_name((host or b"").decode() or node.host, port)
        for first, last, (host, port, *_), *_ in ranges
        for slot in (first, last)
    }


@asynccontextmanager
async def _following(servers: UnderSentinel | Cluster) -> AsyncIterator[None]:
    """Notices a failover, even one after which no request fails."""
    is_over = False

    async def follow() -> None:
        while not is_over:  # redis-py can swallow a cancellation
            await asyncio.sleep(FOLLOW_SECONDS)
            with suppress(*PASSING_FAULTS), _as_passing_fault():
                async with asyncio.timeout(2 * CONNECT_SECONDS):
                    await servers.follow()

    task = asyncio.create_task(follow())
    try:
        yield
    finally:
        is_over = True
        task.cancel()
        await asyncio.wait([task])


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
        opening = _under_sentinel if url.partition(":")[0].endswith("+sentinel") else _at_address
        try:
            servers = await opening(url, stack)
        except ValueError as error:
            raise InputError(f"FIRSTSPIN_REDIS_URL is not valid: {error}") from None
        if isinstance(servers, UnderSentinel | Cluster):
            await stack.enter_async_context(_following(servers))
        yield servers


async def _at_address(url: str, stack: AsyncExitStack) -> Servers:
    options = {**parse_url(url), **_OPTIONS}
    redis = Redis.from_pool(ConnectionPool(**options))
    stack.push_async_callback(redis.aclose)
    if not (await redis.info("cluster")).get("cluster_enabled"):
        return OnePrimary(redis, options)
    await redis.aclose()
    cluster = RedisCluster.from_url(url, require_full_coverage=False, **_OPTIONS)
    with _as_passing_fault():
        await stack.enter_async_context(cluster)
    return Cluster(cluster, options)


async def _under_sentinel(url: str, stack: AsyncExitStack) -> Servers:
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
        sentinel_kwargs=_OPTIONS | {"socket_timeout": CONNECT_SECONDS, "password": password, **tls},
    )
    await stack.enter_async_context(sentinel)
    own = {name: options[name] for name in options.keys() - {"host", "connection_class"}}
    redis = sentinel.master_for(name, **own | tls)
    stack.push_async_callback(redis.aclose)
    return UnderSentinel(sentinel, name, redis, options)
