"""Waiting out passing faults."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable
from typing import NoReturn, TypeVar

import redis.exceptions

from firstspin.errors import UnavailableError

PASSING_FAULTS = (UnavailableError, OSError, redis.exceptions.RedisError)
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 1.0
# What redis-py puts before a pipeline's error. Its arguments may name a user.
_QUOTED_COMMAND = re.compile(r"Command # \d+ \(.*\) of pipeline caused error: ", re.DOTALL)

T = TypeVar("T")

log = logging.getLogger(__name__)


def described(fault: Exception) -> str:
    """For a log. The `repr` of a Redis error leaves out its message.

    >>> described(redis.ResponseError("Command # 1 (GET ann) of pipeline caused error: NOPERM"))
    'ResponseError: NOPERM'
    """
    return f"{type(fault).__name__}: {_QUOTED_COMMAND.sub('', str(fault))}"


async def until_it_works(
    attempt: Callable[[], Awaitable[T]], on_fault: Callable[[], object] = lambda: None
) -> T:
    pause = FIRST_PAUSE
    while True:
        try:
            return await attempt()
        except PASSING_FAULTS as fault:
            if pause == FIRST_PAUSE:
                log.warning("retrying until a fault passes", extra={"fault": described(fault)})
            on_fault()
        await asyncio.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)


async def every(seconds: float, chore: Callable[[], Awaitable[object]]) -> NoReturn:
    while True:
        await until_it_works(chore)
        await asyncio.sleep(seconds)
