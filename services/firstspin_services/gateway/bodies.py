"""Bounds on the memory and the time that request bodies take, each and together."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

from firstspin.errors import UnavailableError
from firstspin.settings import MEGABYTE, Settings
from firstspin.settings.gateway import GatewaySettings

SLOWEST_BYTES_A_SECOND = 1_000
# Large bodies may fill only this share of the room, so that they never shut out a listen.
LARGE_FROM_BYTES, SHARE_FOR_LARGE = MEGABYTE // 10, 0.75


class Bodies:
    def __init__(self, general: Settings, settings: GatewaySettings) -> None:
        largest = max(general.max_request_bytes, general.max_picture_bytes, MEGABYTE)
        self._room = max(settings.max_held_bytes, 2 * largest)
        self._timeout = settings.receive_timeout
        self._held = 0

    @contextmanager
    def held(self, receive: Receive) -> Iterator[Receive]:
        """What is received takes up room until the block ends. With none left, it is refused."""
        size = 0

        async def receive_and_hold() -> Message:
            nonlocal size
            message = await receive()
            more = len(message.get("body", b""))
            size += more
            self._held += more
            if more and self._held > self._room * (
                SHARE_FOR_LARGE if size > LARGE_FROM_BYTES else 1
            ):
                raise UnavailableError("Too many large requests are being received.")
            return message

        try:
            yield receive_and_hold
        finally:
            self._held -= size

    def in_time(self, receive: Receive) -> Receive:
        """Gives up on a body that stops or only trickles. Each part earns some patience back."""
        patience, is_whole = self._timeout, False

        async def receive_in_time() -> Message:
            nonlocal patience, is_whole
            if is_whole:  # the caller is only watching for the client to leave
                return await receive()
            started = time.monotonic()
            try:
                async with asyncio.timeout(patience):
                    message = await receive()
            except TimeoutError:
                detail = "The request's body arrived too slowly."
                raise HTTPException(408, detail, {"Connection": "close"}) from None
            earned = len(message.get("body", b"")) / SLOWEST_BYTES_A_SECOND
            patience = min(self._timeout, patience - (time.monotonic() - started) + earned)
            is_whole = not message.get("more_body")
            return message

        return receive_in_time
