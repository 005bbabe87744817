"""Replies and internal requests, over Redis Pub/Sub. They are never stored, and may be lost."""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from secrets import token_hex

from firstspin.errors import UnavailableError
from firstspin.retry import until_it_works
from firstspin.store import Database, key


class Mailbox:
    """One process's address. A `reply_to` is that address, a slash and a ticket."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._address = token_hex(8)
        self._tickets = count()
        self._waiting: dict[bytes, asyncio.Future[bytes]] = {}
        self._desks: dict[str, list[bytes]] = {}
        self.listening = asyncio.Event()

    async def run(self) -> None:
        async def collect() -> None:
            async for ticket, body in self._messages(key("mail", self._address), self.listening):
                if (reply := self._waiting.get(ticket)) and not reply.done():
                    reply.set_result(body)

        await until_it_works(collect, on_fault=self.listening.clear)

    @contextmanager
    def expect(self) -> Iterator[tuple[str, asyncio.Future[bytes]]]:
        """A `reply_to` to hand out, and the reply that will come to it."""
        ticket = str(next(self._tickets))
        reply = self._waiting[ticket.encode()] = asyncio.get_running_loop().create_future()
        try:
            yield f"{self._address}/{ticket}", reply
        finally:
            del self._waiting[ticket.encode()]

    async def reply(self, reply_to: str | bytes, body: bytes = b"") -> None:
        await self._database.call("reply", reply_to, body)

    async def ask(self, service: str, question: bytes, seconds: float) -> bytes:
        """The answer of one of the service's replicas."""
        with self.expect() as (reply_to, reply):
            if not await self._post(service, reply_to.encode() + b" " + question):
                raise UnavailableError(f"The {service} service is not running.")
            try:
                async with asyncio.timeout(seconds):
                    return await reply
            except TimeoutError:
                self._desks.pop(service, None)
                raise UnavailableError(f"The {service} service did not answer in time.") from None

    async def answer(
        self, service: str, respond: Callable[[bytes], Awaitable[bytes]], started: asyncio.Event
    ) -> None:
        """Answer the questions put to this replica, until cancelled."""

        async def attend() -> None:
            async for reply_to, question in self._messages(self._desk(service), started):
                await self.reply(reply_to, await respond(question))

        await until_it_works(attend, on_fault=started.clear)

    def _desk(self, service: str, address: str | None = None) -> str:
        return key("desk", self._database.identity, service, address or self._address)

    async def _post(self, service: str, message: bytes) -> bool:
        publish = partial(self._database.command, "PUBLISH")
        known = self._desks.get(service)
        # Looking again now and then finds the replicas that have started since.
        if known and random.random() > 0.01 and await publish(random.choice(known), message):
            return True
        desks = await self._database.command("PUBSUB", "CHANNELS", self._desk(service, "*"))
        self._desks[service] = desks
        return bool(desks and await publish(random.choice(desks), message))

    async def _messages(
        self, channel: str, subscribed: asyncio.Event
    ) -> AsyncIterator[tuple[bytes, bytes]]:
        async with self._database.redis.pubsub() as subscription:
            await subscription.subscribe(channel)
            while True:
                message = await subscription.get_message(timeout=5)
                if message and message["type"] == "message":
                    head, _, body = message["data"].partition(b" ")
                    yield head, body
                elif message:
                    subscribed.set()
