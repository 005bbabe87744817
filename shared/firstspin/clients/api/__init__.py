"""Typed clients of the HTTP API. Their methods are described once, in the `*_routes` modules."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Any, Self, TypeVar

import httpx
import msgspec

from firstspin.clients import gateway
from firstspin.clients.api.calls import Call
from firstspin.clients.api.catalog_routes import CatalogRoutes
from firstspin.clients.api.list_routes import ListRoutes
from firstspin.clients.api.operator_routes import OperatorRoutes
from firstspin.clients.api.user_routes import UserRoutes
from firstspin.clients.retries import NotFoundError, Pauses, problem_in, reaching
from firstspin.errors import InputError
from firstspin.events import RecommendationsReady

__all__ = ["AsyncClient", "Client", "NotFoundError"]

T = TypeVar("T")


class Routes(ListRoutes, UserRoutes, CatalogRoutes, OperatorRoutes):
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float | None = 30,
        patience: float = 30,
    ) -> None:
        """With no `url` and `key`, it finds the gateway as the commands do.

        `timeout` is the seconds that one attempt waits for an answer. `patience` is the seconds
        for which new attempts are begun, and 0 turns retries off.
        """
        if url is None and key is None:
            url, key = gateway.find_gateway()
        if not url or not key:
            raise InputError("Give both `url` and `key`, or neither.")
        self.url, self._patience = url, patience
        self._connect(key, timeout)

    def _connect(self, key: str, timeout: float | None) -> None:
        raise NotImplementedError


class Client(Routes):
    """A running firstspin. Threads may share one.

    A call raises InputError if the gateway refuses it, and UnavailableError if it still cannot be
    served when the client's patience is used up.
    """

    def _connect(self, key: str, timeout: float | None) -> None:
        self._gateway = gateway.Client(self.url, key, timeout)

    def close(self) -> None:
        self._gateway.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _perform(self, method: str, path: str, call: Call[T]) -> T:
        def attempt() -> T:
            return call.read(self._gateway.send(method, path, **call.request))

        return gateway.repeat(attempt, call.passing_faults, self._patience)

    def events(self, *, user: str | None = None) -> Iterator[RecommendationsReady]:
        """Each fresh list from now on, for one user or for all. It does not reconnect."""
        with self._gateway.open("GET", "/v1/events", **_subscription(user)) as response:
            unfinished = bytearray()
            for chunk in response.iter_bytes():
                yield from _events_in(unfinished, chunk)

    def export_state(self) -> Iterator[bytes]:
        """All state, in parts, as `import_state` takes it."""
        with self._gateway.open("GET", "/v1/export", timeout=None) as response:
            yield from response.iter_bytes()


class AsyncClient(Routes):
    """The same as `Client`, for asyncio. Tasks may share one."""

    def _connect(self, key: str, timeout: float | None) -> None:
        self._http = gateway.connect(httpx.AsyncClient, self.url, key, timeout)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _perform(self, method: str, path: str, call: Call[T]) -> T:
        pauses = Pauses(self._patience)
        while True:
            try:
                async with self._open(method, path, **call.request) as response:
                    await response.aread()
                return call.read(response)
            except call.passing_faults as fault:
                await asyncio.sleep(pauses.after(fault))

    async def events(self, *, user: str | None = None) -> AsyncIterator[RecommendationsReady]:
        """Each fresh list from now on, for one user or for all. It does not reconnect."""
        async with self._open("GET", "/v1/events", **_subscription(user)) as response:
            unfinished = bytearray()
            async for chunk in response.aiter_bytes():
                for event in _events_in(unfinished, chunk):
                    yield event

    async def export_state(self) -> AsyncIterator[bytes]:
        """All state, in parts, as `import_state` takes it."""
        async with self._open("GET", "/v1/export", timeout=None) as response:
            async for chunk in response.aiter_bytes():
                yield chunk

    @asynccontextmanager
    async def _open(self, method: str, path: str, **request: Any) -> AsyncIterator[httpx.Response]:
        with reaching(self.url):
            async with self._http.stream(method, path, **request) as response:
                if not response.is_success:
                    await response.aread()
                    raise problem_in(response)
                yield response


def _subscription(user: str | None) -> dict[str, Any]:
    # The gateway says something every 15 seconds, so a minute's silence is a lost connection.
    return {"params": {} if user is None else {"user": user}, "timeout": 60}


def _events_in(unfinished: bytearray, chunk: bytes) -> list[RecommendationsReady]:
    """The events that the chunk completes. The rest of the chunk is kept in `unfinished`.

    httpx's `iter_lines` will not do, because it also ends a line at a U+2028 inside a name.
    """
    *lines, unfinished[:] = (unfinished + chunk).split(b"\n")
    data = [line.removeprefix(b"data:") for line in lines if line.startswith(b"data:")]
    return [msgspec.json.decode(each, type=RecommendationsReady) for each in data]
