"""The connection to the store: reading, and writing so that nothing answered is lost."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from secrets import token_hex
from typing import Any

from redis.exceptions import (
    AskError,
    ClusterDownError,
    NoScriptError,
    ReadOnlyError,
    RedisError,
    TryAgainError,
)

from firstspin.errors import InputError, UnavailableError
from firstspin.settings import Settings
from firstspin.store import keys
from firstspin.store.durability import Safeguards, sync_aof
from firstspin.store.servers import OLDEST_REDIS, Servers, open_servers
from firstspin.store.sharing import SharedStep
from firstspin.store.transactions import (
    SCRIPT,
    SCRIPT_DIGEST,
    Command,
    Transaction,
    Word,
    script_words,
)

FORMAT = 2
FORMAT_1_META = "fs:meta"
TIMEOUT_SECONDS = 10
REPLICA_MILLISECONDS = 2_000
MOVING_SECONDS = 0.05
MOST_AT_ONCE = 64

Replies = list[Any]
Call = Sequence[Transaction]  # of one place


class ScriptError(RuntimeError):
    """A script failed on its data, and would again. Redis's own faults stay RedisErrors."""


class ImportingError(UnavailableError):
    def __init__(self) -> None:
        super().__init__("An import has not finished.")


class Database:
    """Nothing here is sent again after a fault. Callers repeat what is safe to repeat."""

    def __init__(self, servers: Servers, settings: Settings) -> None:
        self.servers = servers
        self.settings = settings
        self.identity = ""  # tells this database's channels from those of others on the server
        self._safeguards: dict[str, Safeguards] = {}
        self._room = asyncio.Semaphore(MOST_AT_ONCE)
        self._confirm = SharedStep(self._put_on_disk)
        # Apart for each set of primaries, so that a silent one holds up only its own reads.
        self._trips = defaultdict[frozenset[str], SharedStep](lambda: SharedStep(self._trip))

    async def command(self, *words: Word, on: str | None = None) -> Any:
        """One command, with its reply as redis-py parses it. It waits for no replica."""
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS), self._room:
                return await self.servers.command(*words, on=on)
        except ReadOnlyError:
            await self.servers.look_again(keys.META.key())
            raise

    async def ask(self, *commands: Command) -> Replies:
        """As `command`, for reads of any places. They take one round trip, which others share."""
        if not commands:
            return []
        routed = [(self.servers.primary_of(command[1]), command) for command in commands]
        replies = await self._trips[frozenset([primary for primary, _ in routed])](*routed)
        return [  # alone, a refused read follows its slot, or raises
            await self.command(*command) if isinstance(reply, Exception) else reply
            for command, reply in zip(commands, replies, strict=True)
        ]

    async def run(self, *transactions: Transaction) -> list[Replies | None]:
        """Each one's replies, or None if a guard did not hold. It waits for no replica.

        Those of one place run in order, as one step. Different places are asked side by side.
        """
        return await self._transact(transactions, is_kept=False)

    async def read(self, *commands: Command) -> Replies:
        """The replies to commands of one place, as of one moment."""
        return (await self.read_each(commands))[0]

    async def read_each(self, *reads: Sequence[Command]) -> list[Replies]:
        """As `read`, for several places in one round trip."""
        calls = [[Transaction(*commands)] for commands in reads]
        return [replies for [replies] in await self.call(calls, is_kept=False)]

    async def write(self, *transactions: Transaction) -> list[Replies | None]:
        """As `run`, but a failover then keeps the writes, so others may be built on them."""
        return await self._transact(transactions, is_kept=True)

    async def commit(self, *transactions: Transaction) -> list[Replies | None]:
        """As `write`, for writes that someone will be told are safe."""
        outcomes = await self.write(*transactions)
        await self.confirm()
        return outcomes

    async def confirm(self) -> None:
        """Return once all that `write` has done so far may be called safe."""
        await self._confirm()

    async def call(self, calls: Sequence[Call], is_kept: bool = True) -> Replies:
        """Run each call as one step. `is_kept` makes the difference between `run` and `write`."""
        if not calls:
            return []
        replies: Replies = [None] * len(calls)
        waiting, verb = list(range(len(calls))), ("EVALSHA", SCRIPT_DIGEST)
        async with asyncio.timeout(TIMEOUT_SECONDS), self._room:
            while waiting:
                sent = await self._send([calls[at] for at in waiting], verb, is_kept)
                for at, reply in zip(waiting, sent, strict=True):
                    replies[at] = reply
                waiting = [at for at in waiting if isinstance(replies[at], Exception)]
                for at in waiting:
                    verb = await self._recover(replies[at], calls[at]) or verb
        return replies

    async def scan(self, pattern: str) -> AsyncIterator[str]:
        """The keys that match, on every primary. One may come twice."""
        for primary in self.servers.primaries():
            cursor = None
            while cursor != 0:
                words = ("SCAN", cursor or 0, "MATCH", pattern, "COUNT", 2_000)
                [(cursor, found)] = await self._unless_refused([(primary, words)])
                for key in found:
                    yield key.decode()

    async def scan_hash(self, key: str) -> AsyncIterator[dict[bytes, bytes]]:
        """A hash of any size, some fields at a time. One may come twice."""
        cursor = None
        while cursor != 0:
            cursor, fields = await self.command("HSCAN", key, cursor or 0, "COUNT", 1_000)
            if fields:
                yield fields

    async def info(self, primary: str, *sections: str) -> dict[str, Any]:
        return dict(await self.command("INFO", *sections, on=primary))

    async def safeguards(self, primary: str) -> Safeguards:
        if not ((known := self._safeguards.get(primary)) and known.is_fresh):
            info = await self.servers.command("INFO", "persistence", "replication", on=primary)
            known = Safeguards.of(info)
            if not known.replicas:  # which is also how it looks just after one has taken over
                await self.servers.check_in_charge(primary)
            self._safeguards[primary] = known
        return known

    async def probe(self) -> None:
        """Raise what a listener's write would raise now, on any primary."""
        await self.check_not_importing()
        await self.write(*(Transaction(("SET", key, "")) for key in self._probes()))

    async def check_not_importing(self) -> None:
        if await self.command("HEXISTS", keys.META.key(), "importing"):
            raise ImportingError

    async def check_servers(self) -> None:
        """Refuse a server that could lose data."""
        for primary in self.servers.primaries():
            server = await self.info(primary)
            if int(str(version := server["redis_version"]).split(".")[0]) < OLDEST_REDIS:
                raise InputError(f"Redis is {version}, and {OLDEST_REDIS} is needed.")
            if server.get("maxmemory") and server["maxmemory_policy"] != "noeviction":
                raise InputError("Redis may evict keys: set its maxmemory-policy to noeviction.")
            if cause := self._why_unsafe(primary, Safeguards.of(server)):
                raise InputError(cause)

    async def open(self) -> None:
        """Stamp an empty database. Refuse data that would be misread, and leave it untouched."""
        meta, like_after = keys.META.key(), self.settings.like_after
        if await self.command("EXISTS", FORMAT_1_META) and not await self.command(
            "HEXISTS", meta, "upgraded"
        ):
            raise InputError(
                "The data is in format 1: stop the services, and run `firstspin upgrade`."
            )
        stamp = ("HSET", meta, "format", FORMAT, "like_after", like_after, "identity", token_hex(8))
        read = ("HMGET", meta, "format", "like_after", "identity")
        stored_format, stored_like_after, identity = await self.command(*read)
        if stored_format is None:
            await self.write(Transaction(stamp).only_if("", "HGET", meta, "format"))
            stored_format, stored_like_after, identity = await self.command(*read)
        if stored_format != str(FORMAT).encode():
            raise InputError(
                f"The data is in format {stored_format.decode()}, and this version reads {FORMAT}."
            )
        if int(stored_like_after) != like_after:
            if await self.command("HEXISTS", keys.CATALOG_STATE.key(), "artists"):
                raise InputError(
                    f"The data was counted with FIRSTSPIN_LIKE_AFTER={int(stored_like_after)}, "
                    f"not {like_after}."
                )
            await self.write(Transaction(("HSET", meta, "like_after", like_after)))
        self.identity = identity.decode()

    async def _transact(
        self, transactions: Sequence[Transaction], is_kept: bool
    ) -> list[Replies | None]:
        by_place: defaultdict[str, list[Transaction]] = defaultdict(list)
        places = [each.place for each in transactions]
        for place, transaction in zip(places, transactions, strict=True):
            by_place[place].append(transaction)
        replies = await self.call(list(by_place.values()), is_kept)
        outcomes = dict(zip(by_place, map(iter, replies), strict=True))
        return [next(outcomes[place]) for place in places]

    async def _send(self, calls: Sequence[Call], verb: Command, is_kept: bool) -> Replies:
        primary_of = self.servers.primary_of
        commands = [(primary_of(call[0].place), (*verb, *script_words(call))) for call in calls]
        if not is_kept:
            return await self.servers.pipeline(commands)

        primaries = {primary for primary, _ in commands}
        replicated = [primary for primary in primaries if await self._is_replicated(primary)]
        # WAIT vouches only for writes on its own connection, so it goes in the same pipeline.
        waits = [(primary, ("WAIT", 1, REPLICA_MILLISECONDS)) for primary in replicated]
        replies = await self.servers.pipeline(commands + waits)
        for primary, reached in zip(replicated, replies[len(calls) :], strict=True):
            if reached != 1:
                self._safeguards.pop(primary, None)
                if isinstance(reached, Exception):
                    await self._look_again(call[0].place for call in calls)
                if isinstance(reached, Exception) or await self._is_replicated(primary):
                    raise UnavailableError(f"No replica of {primary} has confirmed a write.")
        if len(self.servers.primaries()) > 1:
            await self._check_disks(primaries.difference(replicated))
        return replies[: len(calls)]

    async def _recover(self, refusal: Exception, call: Call) -> Command | None:
        """Get ready to send a refused call again, and say with which verb, or else raise."""
        if isinstance(refusal, NoScriptError):
            return ("EVAL", SCRIPT)
        if isinstance(refusal, AskError | TryAgainError):  # its slot has moved, or is moving
            await self.servers.look_again(call[0].place)
            await asyncio.sleep(MOVING_SECONDS)
            return None
        if str(refusal).startswith(("user_script", "WRONGTYPE")):
            raise ScriptError(str(refusal)) from refusal
        if isinstance(refusal, ReadOnlyError | ClusterDownError):
            await self.servers.look_again(call[0].place)
        raise refusal

    async def _look_again(self, own_keys: Iterable[str]) -> None:
        for key in own_keys:
            await self.servers.look_again(key)

    async def _is_replicated(self, primary: str) -> bool:
        safeguards = await self.safeguards(primary)
        if cause := self._why_unsafe(primary, safeguards):
            raise UnavailableError(cause)
        return bool(safeguards.replicas)

    def _why_unsafe(self, primary: str, safeguards: Safeguards) -> str | None:
        if safeguards.replicas or safeguards.has_aof or self.settings.accept_data_loss:
            return None
        return (
            f"{primary} has neither an AOF nor a replica, so a crash would lose answered writes: "
            "set its `appendonly yes`, or FIRSTSPIN_ACCEPT_DATA_LOSS=true."
        )

    async def _put_on_disk(self) -> None:
        steps = []
        if self.settings.survive_power_loss and self.settings.aof_folder:
            steps.append(sync_aof(self.settings.aof_folder))
        if len(primaries := self.servers.primaries()) == 1:
            steps.append(self._check_disks(primaries))
        await asyncio.gather(*steps)

    async def _check_disks(self, primaries: Iterable[str]) -> None:
        """Redis answers the write that finds its disk full, and only refuses what comes after."""
        if pings := [(primary, ("PING",)) for primary in primaries]:
            await self._unless_refused(pings)

    async def _trip(self, *commands: tuple[str, Command]) -> Replies:
        async with asyncio.timeout(TIMEOUT_SECONDS), self._room:
            return await self.servers.pipeline(commands)

    async def _unless_refused(self, commands: Sequence[tuple[str, Command]]) -> Replies:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            replies = await self.servers.pipeline(commands)
        for reply in replies:
            if isinstance(reply, Exception):
                raise reply
        return replies

    def _probes(self) -> Iterable[str]:
        return {self.servers.primary_of(key): key for key in keys.PROBE.each()}.values()


@asynccontextmanager
async def connect(settings: Settings, opened: bool = True) -> AsyncIterator[Database]:
    """Only a migration leaves it unopened, since it must see data of another format."""
    if settings.redis_url is None:
        raise InputError("FIRSTSPIN_REDIS_URL is not set.")
    async with AsyncExitStack() as stack:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                url = settings.redis_url.get_secret_value()
                database = Database(await stack.enter_async_context(open_servers(url)), settings)
            await database.check_servers()
            if opened:
                await database.open()
        except (RedisError, TimeoutError) as error:
            raise UnavailableError(f"Redis is not available: {error}") from None
        yield database
