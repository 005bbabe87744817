"""Bounds on the memory and the time that request headers take, each and together.

uvicorn's fast parser has none, and no application sees a request until its headers have ended. So
this extends that parser's protocol class, although its methods are not a documented interface.
"""

import asyncio
from http import HTTPStatus

from starlette.responses import JSONResponse
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEADER_BYTES = 100_000  # of one request, with its path and query
MAX_HEADERS = 200
MAX_UNFINISHED_BYTES = 20_000_000  # of all connections
MAX_UNANSWERED_REQUESTS = 100  # sent ahead on one connection


def bounded_protocol(timeout: float) -> type[HttpToolsProtocol]:
    """A protocol class for one server, which waits `timeout` seconds for a request's headers."""
    all_unfinished = 0  # not on the class, since each change to a class slows all its methods

    class Bounded(HttpToolsProtocol):
        _unfinished = 0  # bytes that the parser has been given, and has not passed on
        _timer: asyncio.TimerHandle | None = None

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._start_timer()

        def connection_lost(self, exc: Exception | None) -> None:
            self._finish()
            super().connection_lost(exc)

        def data_received(self, data: bytes) -> None:
            nonlocal all_unfinished
            while data and not self.transport.is_closing():
                room = MAX_HEADER_BYTES - self._unfinished
                part, data = data[:room], data[room:]
                self._unfinished += len(part)
                all_unfinished += len(part)
                super().data_received(part)
                if self._unfinished:
                    self._check()

        def on_headers_complete(self) -> None:
            self._finish()
            self._check_count()
            if len(self.pipeline) >= MAX_UNANSWERED_REQUESTS:
                self.transport.abort()
            if self.transport.is_closing():
                raise ConnectionAbortedError  # which stops the parser
            super().on_headers_complete()

        def on_body(self, body: bytes) -> None:
            self._finish()
            super().on_body(body)

        def on_message_complete(self) -> None:
            self._finish()
            super().on_message_complete()

        def send_400_response(self, msg: str) -> None:
            self._refuse(400, "The request is not valid HTTP.")

        def _check_count(self) -> None:
            if len(self.headers or ()) > MAX_HEADERS:
                self._refuse(431, f"A request takes at most {MAX_HEADERS} headers.")

        def _check(self) -> None:
            self._check_count()
            if self._unfinished >= MAX_HEADER_BYTES:
                self._refuse(431, f"The headers are over the limit of {MAX_HEADER_BYTES:,} bytes.")
            elif all_unfinished > MAX_UNFINISHED_BYTES:
                self._refuse(503, "Too many requests are being received.")
            elif not self._timer:
                self._start_timer()

        def _start_timer(self) -> None:
            detail = "The request's headers arrived too slowly."
            self._timer = self.loop.call_later(timeout, self._refuse, 408, detail)

        def _finish(self) -> None:
            nonlocal all_unfinished
            all_unfinished -= self._unfinished
            self._unfinished = 0
            if self._timer:
                self._timer.cancel()
                self._timer = None

        def _refuse(self, status: int, detail: str) -> None:
            if not self.transport.is_closing():
                title = HTTPStatus(status).phrase
                problem = {"title": title, "status": status, "detail": detail}
                answer = JSONResponse(
                    problem, status, {"Connection": "close"}, "application/problem+json"
                )
                lines = [f"HTTP/1.1 {status} {title}".encode()]
                lines += map(b": ".join, answer.raw_headers)
                self.transport.write(b"\r\n".join([*lines, b"", answer.body]))
                self.transport.close()

    return Bounded
