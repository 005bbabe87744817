"""The life of a long-running command."""

import asyncio
import os
import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import uvloop

from firstspin.errors import InputError, UnavailableError


def run_until_stopped(main: Coroutine[Any, Any, None], uses_kafka: bool = False) -> None:
    """Ctrl-C, SIGTERM and a closed terminal all cancel `main`, and let it clean up."""
    # A request's arrays are small, and a pool of spinning threads only takes cores from others.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    async def supervise() -> None:
        task = asyncio.create_task(main)

        def stop() -> None:
            if not task.cancelling():
                task.cancel()

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                asyncio.get_running_loop().add_signal_handler(number, stop)
        with suppress(asyncio.CancelledError):
            await task

    # uvloop is faster, but raises an error on a write to a connection that has just closed.
    # aiokafka does not expect that, and losing a broker could end its background tasks for good.
    run = asyncio.run if uses_kafka else uvloop.run
    try:
        run(supervise())
    except ExceptionGroup as group:
        cause: Exception = group
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, InputError | UnavailableError | OSError):
            raise cause from None
        raise
