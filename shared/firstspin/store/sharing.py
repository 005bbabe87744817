"""Lets requests that need the same slow step, such as a trip to Redis, share one run of it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple


class _Caller(NamedTuple):
    items: Sequence[Any]
    results: asyncio.Future[list[Any]]


class SharedStep:
    """A call returns once the step has run from start to end, so it misses nothing from before.

    The step runs at once if it is not under way. Else the caller waits for the next run, which
    serves all who wait. The step gets all their items, if any, and returns a result for each.
    """

    def __init__(self, step: Callable[..., Awaitable[list[Any] | None]]) -> None:
        self._step = step
        self._is_under_way = False
        self._waiting: list[_Caller] = []
        self._task: asyncio.Task[None] | None = None  # asyncio itself does not keep it alive

    async def __call__(self, *items: object) -> list[Any]:
        if self._is_under_way:
            self._waiting.append(caller := _Caller(items, asyncio.Future()))
            return await caller.results
        self._is_under_way = True
        try:
            return await self._step(*items) or []
        finally:
            self._hand_over()

    def _hand_over(self) -> None:
        self._is_under_way = bool(self._waiting)
        self._task = asyncio.create_task(self._serve_waiting()) if self._waiting else None

    async def _serve_waiting(self) -> None:
        callers, self._waiting = self._waiting, []
        try:
            results = iter(await self._step(*[item for own, _ in callers for item in own]) or ())
        except Exception as fault:
            for _, future in callers:
                if not future.cancelled():
                    future.set_exception(fault)
        else:
            for items, future in callers:
                own = list(islice(results, len(items)))
                if not future.cancelled():
                    future.set_result(own)
        self._hand_over()
