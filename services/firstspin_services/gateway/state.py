"""What the routes share."""

import asyncio
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from secrets import token_hex
from typing import Any

import msgspec

from firstspin import pictures
from firstspin.arrays import Pixels
from firstspin.bus import publish
from firstspin.errors import UnavailableError
from firstspin.events import LISTENING_EVENTS, Submission
from firstspin.listens import Listen, Total, check_reports
from firstspin.preferences import mark
from firstspin.service import Context
from firstspin.serving import Serving
from firstspin.store.avatars.pictures import Avatars
from firstspin.store.transport.dead_letters import DeadLetters
from firstspin.store.imports import Imports
from firstspin.store.listeners.users import Users
from firstspin_services.gateway.fresh_lists import FreshLists
from firstspin_services.gateway.lists import Lists

ROWS_A_RECORD = 1_000
BYTES_A_RECORD = 900_000  # Kafka refuses a megabyte by default
DECODING_THREADS = 2  # each may hold a picture of the largest size


class Gateway:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.settings = context.settings
        self.serving = Serving(context)
        self.avatars = Avatars(context.database)
        self.users = Users(context.database)
        self.dead_letters = DeadLetters(context.database)
        self.fresh_lists = FreshLists()
        self.lists = Lists(context, self.serving)
        self._imports = Imports(context.database)
        self._decoding = ThreadPoolExecutor(DECODING_THREADS, "decode")
        self._backlog_bytes = 0
        context.metrics.gauge("backlog_bytes", "Accepted, and not yet processed.").set_function(
            lambda: self._backlog_bytes
        )

    async def measure_backlog(self) -> None:
        queued = await self.context.bus.backlog_bytes()
        self._backlog_bytes = queued + await self.avatars.staged_bytes()

    def admit(self, size: int) -> None:
        """Make room for a write, or refuse it."""
        if self._backlog_bytes >= self.settings.max_backlog_bytes:
            raise UnavailableError("Too much is waiting to be processed.")
        self._backlog_bytes += size

    async def decode(self, data: bytes) -> Pixels:
        decode = partial(
            pictures.decode,
            data,
            max_bytes=self.settings.max_picture_bytes,
            max_pixels=self.settings.max_picture_pixels,
        )
        return await asyncio.get_running_loop().run_in_executor(self._decoding, decode)

    async def submit(
        self,
        reports: list[Listen] | list[Total],
        *,
        idempotency_key: str | None = None,
        backfill: bool = False,
        wait: bool = False,
    ) -> bool:
        """Check and queue listens, or totals. True if they are known to have been applied."""
        origin = f"{mark(idempotency_key):x}" if idempotency_key else token_hex(8)
        now = self.context.clock()
        check_reports(reports, now, self.settings.max_name_length)
        if not reports:
            return wait
        if backfill and idempotency_key:  # so that sending it again is no news after an erasure
            now = await self._imports.first_seen(origin, now)
        with ExitStack() as expecting:
            values: list[bytes] = []
            receipts: list[Awaitable[bytes]] = []
            start, count = 0, ROWS_A_RECORD
            while start < len(reports):
                reply_to, receipt = expecting.enter_context(self.context.mailbox.expect())
                part: list[Any] = reports[start : start + count]
                listens, totals = (part, []) if isinstance(part[0], Listen) else ([], part)
                header = (origin, start, now, backfill, reply_to if wait else None)
                value = msgspec.json.encode(Submission(1, *header, listens, totals))
                if len(value) > BYTES_A_RECORD and count > 1:
                    count //= 2
                    continue
                values.append(value)
                receipts.append(receipt)
                start += count
            self.admit(sum(map(len, values)))
            # One key keeps a request, and a whole import, in order.
            key = (origin if backfill else str(reports[0].user)).encode()
            await self.context.bus.send(LISTENING_EVENTS, [(key, value) for value in values])
            return wait and await self.in_time(*receipts)

    async def drain(self) -> bool:
        """Whether all listens before this one on the stream have been applied, in time."""
        with self.context.mailbox.expect() as (reply_to, receipt):
            nothing = Submission(1, "", 0, self.context.clock(), True, reply_to, [], [])
            await publish(self.context.bus, LISTENING_EVENTS, [("", nothing)])
            return await self.in_time(receipt)

    async def in_time(self, *outcomes: Awaitable[object]) -> bool:
        try:
            async with asyncio.timeout(self.settings.wait_timeout):
                for outcome in outcomes:
                    await outcome
        except TimeoutError:
            return False
        return True
