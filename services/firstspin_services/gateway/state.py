"""What the routes share."""

import asyncio
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from firstspin import pictures
from firstspin.arrays import Pixels
from firstspin.errors import UnavailableError
from firstspin.events import USER_DELETED, UserDeleted
from firstspin.service import Context
from firstspin.serving import Serving
from firstspin.store.avatars.pictures import Avatars
from firstspin.store.listeners.erasing import Eraser
from firstspin.store.listeners.users import Users
from firstspin.store.transport.dead_letters import DeadLetters
from firstspin.store.transport.topics import Outgoing
from firstspin_services.gateway.fresh_lists import FreshLists
from firstspin_services.gateway.lists import Lists
from firstspin_services.gateway.submitting import Submitting

DECODING_THREADS = 2  # each may hold a picture of the largest size


def _announce_erasure(user: str, number: int | None, at: float) -> Outgoing:
    return Outgoing(USER_DELETED, user, UserDeleted(user, number, at))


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
        self.eraser = Eraser(context.database, _announce_erasure)
        submitting = Submitting(context, self.admit)
        self.submit, self.drain = submitting.submit, submitting.drain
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

    async def in_time(self, *outcomes: Awaitable[object]) -> bool:
        try:
            async with asyncio.timeout(self.settings.wait_timeout):
                for outcome in outcomes:
                    await outcome
        except TimeoutError:
            return False
        return True
