"""/healthz, /readyz and /metrics, for a process and the siblings that it speaks for."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import httpx
import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from firstspin.errors import InputError
from firstspin.retry import PASSING_FAULTS
from firstspin.settings.gateway import GatewaySettings
from firstspin.telemetry import exposition
from firstspin_services.runner.headers import bounded_protocol
from firstspin_services.runner.wiring import Wired

PROBE_SECONDS = 3


class Sibling:
    """Another process of the same `up`."""

    def __init__(self, services: Sequence[str], socket_path: Path) -> None:
        self.services = services
        self.socket_path = socket_path
        # Plain HTTP on a unix socket: loading certificates would only cost time.
        transport = httpx.AsyncHTTPTransport(
            uds=str(socket_path), verify=False, limits=httpx.Limits(max_keepalive_connections=0)
        )
        self._http = httpx.AsyncClient(transport=transport, timeout=PROBE_SECONDS, trust_env=False)

    async def get(self, path: str) -> httpx.Response | None:
        try:
            return await self._http.get(f"http://localhost{path}")
        except httpx.TransportError:
            return None


class Probes:
    def __init__(self, wired: Sequence[Wired], siblings: Sequence[Sibling]) -> None:
        self._wired = wired
        self._siblings = siblings

    def app(self) -> Starlette:
        app = next((each.service.app for each in self._wired if each.service.app), Starlette())
        app.routes.insert(0, Route("/healthz", self._healthz))  # routes are tried in order
        app.add_route("/readyz", self._readyz)
        app.add_route("/metrics", self._metrics)
        return app

    async def readiness(self) -> dict[str, bool]:
        ready = {each.name: each.is_ready for each in self._wired}
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                await self._wired[0].context.database.probe()
            ready["redis"] = True
        except PASSING_FAULTS:
            ready["redis"] = False
        for sibling in self._siblings:
            response = await sibling.get("/readyz")
            ready |= {name: bool(response and response.json()[name]) for name in sibling.services}
        return ready

    async def _healthz(self, _: Request) -> Response:
        return JSONResponse({"alive": True})

    async def _readyz(self, _: Request) -> Response:
        ready = await self.readiness()
        return JSONResponse(ready, 200 if all(ready.values()) else 503)

    async def _metrics(self, _: Request) -> Response:
        responses = await asyncio.gather(*(each.get("/metrics") for each in self._siblings))
        pages = [response.text for response in responses if response and response.is_success]
        metrics = [each.context.metrics for each in self._wired]
        page = await asyncio.to_thread(exposition, metrics, pages)
        return Response(page, media_type=CONTENT_TYPE_LATEST)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # The process has more to stop than its HTTP server, so it handles signals itself. uvicorn
        # has no option for that, hence this override of an undocumented method.
        yield


@asynccontextmanager
async def serve_http(app: Starlette, listener: socket.socket) -> AsyncIterator[None]:
    # No access log: paths hold users' names.
    config = uvicorn.Config(
        app,
        lifespan="off",
        http=bounded_protocol(GatewaySettings.read().receive_timeout),
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=2,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await serving
