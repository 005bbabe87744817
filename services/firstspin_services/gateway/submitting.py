"""Checks listens, totals and thumbs, and queues them for the listening service."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, suppress
from secrets import token_hex
from typing import Any

import msgspec

from firstspin.errors import ConflictError
from firstspin.events import LISTENING_EVENTS, Submission
from firstspin.listens import AnyReports, Listen, Thumb, Total, check_reports
from firstspin.preferences import mark
from firstspin.service import Context
from firstspin.store.imports import Imports
from firstspin.store.listeners.reports import Outcome

ROWS_A_RECORD = 1_000  # also as many as are checked before other requests get their turn
BYTES_A_RECORD = 900_000  # Kafka refuses a megabyte by default

Applying = Awaitable[Outcome | None]  # what became of them, if that is known in time

_FIELD_OF = {Listen: "listens", Total: "totals", Thumb: "thumbs"}
_decode_reply = msgspec.msgpack.Decoder(Outcome | str).decode


class Submitting:
    def __init__(self, context: Context, admit: Callable[[int], None]) -> None:
        self._context = context
        self._settings = context.settings
        self._imports = Imports(context.database)
        self._admit = admit

    async def submit(
        self,
        reports: AnyReports,
        *,
        began: float | None = None,
        idempotency_key: str | None = None,
        backfill: bool = False,
        wait: bool = False,
    ) -> Applying | None:
        """Returns once they are safely queued. With `wait`, the result can be awaited in turn.

        `began` is when the request came in, so that an erasure overtakes a slow one.
        """
        origin = f"{mark(idempotency_key):x}" if idempotency_key else token_hex(8)
        now = self._context.clock()
        for start in range(0, len(reports), ROWS_A_RECORD):
            part = reports[start : start + ROWS_A_RECORD]
            check_reports(part, now, self._settings.max_name_length, first_position=start)
            await asyncio.sleep(0)
        if not reports:
            return asyncio.create_task(self._outcome([], ExitStack())) if wait else None
        received_at = began or now
        if backfill and idempotency_key:  # so that sending it again is no news after an erasure
            received_at = await self._imports.first_seen(origin, received_at)
        # One key keeps a request, and a whole import, in order.
        key = origin if backfill else str(reports[0].user)
        header = Submission(1, origin, 0, received_at, backfill, None, [], [])
        return await self._send(header, reports, key, wait)

    async def drain(self) -> bool:
        """Whether all listens before this one on the stream have been applied, in time."""
        nothing = Submission(1, "", 0, self._context.clock(), True, None, [], [])
        applying = await self._send(nothing, [], "", wait=True)
        return bool(applying and await applying)

    async def _send(
        self, header: Submission, reports: AnyReports, key: str, wait: bool
    ) -> Applying | None:
        with ExitStack() as expecting:
            replies: dict[int, Awaitable[bytes]] = {}

            def encode(start: int, part: AnyReports) -> bytes:
                fields: dict[str, Any] = {_FIELD_OF[type(part[0])]: part} if part else {}
                if wait:
                    expected = expecting.enter_context(self._context.mailbox.expect())
                    fields["reply_to"], replies[start] = expected
                return msgspec.json.encode(msgspec.structs.replace(header, offset=start, **fields))

            values = list(_in_records(reports, encode))
            if reports:
                self._admit(sum(map(len, values)))
            await self._context.bus.send(LISTENING_EVENTS, [(key.encode(), v) for v in values])
            if not wait:
                return None
            # A task, so that the replies stop being expected even if the caller has gone.
            return asyncio.create_task(self._outcome(list(replies.values()), expecting.pop_all()))

    async def _outcome(
        self, replies: list[Awaitable[bytes]], expecting: ExitStack
    ) -> Outcome | None:
        total = Outcome()
        with expecting, suppress(TimeoutError):
            async with asyncio.timeout(self._settings.wait_timeout):
                for reply in replies:
                    if isinstance(outcome := _decode_reply(await reply), str):
                        raise ConflictError(f"Some rows went to dead letters: {outcome}")
                    total += outcome
            return total
        return None


def _in_records(reports: AnyReports, encode: Callable[[int, AnyReports], bytes]) -> Iterator[bytes]:
    """At least one record, each as long as the bus allows."""
    start, count = 0, ROWS_A_RECORD
    while start < max(len(reports), 1):
        value = encode(start, reports[start : start + count])
        if len(value) > BYTES_A_RECORD and count > 1:
            count //= 2
        else:
            yield value
            start += count
