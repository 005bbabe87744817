"""Replies and internal requests, over Redis Pub/Sub. They are never stored, and may be lost."""

import asyncio
import random
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from itertools import count
from secrets import token_hex
from typing import Any

from firstspin.errors import UnavailableError
from firstspin.retry import until_it_works
from firstspin.store import Database, keys
from firstspin.store.transactions import Word

IDLE_SECONDS = 1
SUBSCRIBE_SECONDS = 5


class Mailbox:
    """One process's address. A `reply_to` is that address, a slash and a serial number."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._address = token_hex(8)
        self._serials = count()
        self._waiting: dict[bytes, asyncio.Future[bytes]] = {}
        self._replicas: dict[str, list[bytes]] = {}
        self.listening = asyncio.Event()

    async def run(self) -> None:
        async def collect() -> None:
            async for serial, body in self._messages(
                _channel("mail", self._address), self.listening
            ):
                if (reply := self._waiting.get(serial)) and not reply.done():
                    reply.set_result(body)

        await until_it_works(collect, on_fault=self.listening.clear)

    @contextmanager
    def expect(self) -> Iterator[tuple[str, asyncio.Future[bytes]]]:
        """A `reply_to` to hand out, and the reply that will come to it."""
        serial = str(next(self._serials))
        reply = self._waiting[serial.encode()] = asyncio.get_running_loop().create_future()
        try:
            yield f"{self._address}/{serial}", reply
        finally:
            del self._waiting[serial.encode()]

    async def reply(self, reply_to: str | bytes, body: bytes = b"") -> None:
        text = reply_to if isinstance(reply_to, str) else reply_to.decode()
        if found := re.fullmatch(r"([0-9a-f]+)/([0-9]+)", text):  # any producer can write one
            await self._publish(_channel("mail", found[1]), found[2].encode() + b" " + body)

    async def ask(self, service: str, question: bytes, seconds: float) -> bytes:
        """The answer of one of the service's replicas."""
        with self.expect() as (reply_to, reply):
            if not await self._post(service, reply_to.encode() + b" " + question):
                raise UnavailableError(f"The {service} service is not running.")
            try:
                async with asyncio.timeout(seconds):
                    return await reply
            except TimeoutError:
                self._replicas.pop(service, None)
                raise UnavailableError(f"The {service} service did not answer in time.") from None

    async def answer(
        self, service: str, respond: Callable[[bytes], Awaitable[bytes]], started: asyncio.Event
    ) -> None:
        """Answer the questions put to this replica, until cancelled."""

        async def attend() -> None:
            questions = self._messages(self._questions_to(service), started)
            async for reply_to, question in questions:
                await self.reply(reply_to, await respond(question))

        await until_it_works(attend, on_fault=started.clear)

    def _questions_to(self, service: str, address: str | None = None) -> str:
        return _channel("asking", self._database.identity, service, address or self._address)

    async def _post(self, service: str, message: bytes) -> bool:
        known = self._replicas.get(service)
        # Looking again now and then finds the replicas that have started since.
        if known and random.random() > 0.01 and await self._publish(random.choice(known), message):
            return True
        found = await self._command("PUBSUB CHANNELS", self._questions_to(service, "*"))
        self._replicas[service] = found
        return bool(found and await self._publish(random.choice(found), message))

    async def _publish(self, channel: str | bytes, message: bytes) -> bool:
        """Whether anyone was listening."""
        return bool(await self._command("PUBLISH", channel, message))

    async def _command(self, *words: Word) -> Any:
        return await self._database.command(*words, on=self._post_office())

    def _post_office(self) -> str:
        """All mail goes through one server, since each knows only of its own subscribers."""
        return self._database.servers.primary_of(keys.META.key())

    async def _messages(
        self, channel: str, subscribed: asyncio.Event
    ) -> AsyncIterator[tuple[bytes, bytes]]:
        async with self._database.servers.pubsub(self._post_office()) as subscription:
            async with asyncio.timeout(SUBSCRIBE_SECONDS):  # a frozen server would never answer
                await subscription.subscribe(channel)
            while True:
                if not (message := await subscription.get_message(timeout=IDLE_SECONDS)):
                    [(_, subscribers)] = await self._command("PUBSUB NUMSUB", channel)
                    if not subscribers:
                        raise UnavailableError("Mail now goes through another server.")
                elif message["type"] == "message":
                    head, _, body = message["data"].partition(b" ")
                    yield head, body
                else:
                    subscribed.set()


def _channel(*parts: str) -> str:
    return keys.PREFIX + ":".join(parts)
