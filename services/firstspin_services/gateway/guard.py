"""What happens around every request: the key, names in the path, its body, and metrics."""

import re
import time
from functools import cache
from hmac import compare_digest
from urllib.parse import unquote

from prometheus_client import Histogram
from pydantic import SecretStr
from starlette.convertors import StringConvertor, register_url_convertor
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from firstspin.errors import InputError
from firstspin.listens import check_name
from firstspin.service import Context
from firstspin.settings.gateway import GatewaySettings
from firstspin_services.gateway.bodies import Bodies
from firstspin_services.gateway.problems import problem

PREVIEW = "/v1/recommendations/preview"
OPERATORS_ONLY = ("/v1/dead-letters", "/v1/export", "/v1/tokens")
STREAMED = "/v1/import"  # the one body that is never held whole
# Jellyfin's plugin adds its own slash to an address that ends in one.
SCROBBLING = re.compile(r"^/+1/+")
METHODS = frozenset({"GET", "POST", "PUT", "PATCH", "DELETE"})


class NameConvertor(StringConvertor):
    """`{user:name}`. Paths are matched undecoded, so a name may hold a slash."""

    def convert(self, value: str) -> str:
        return unquote(value)


register_url_convertor("name", NameConvertor())


class Guard:
    def __init__(self, app: ASGIApp, context: Context) -> None:
        settings = context.settings
        self._app = app
        self._api_key, self._read_key = _bytes(settings.api_key), _bytes(settings.read_key)
        self._max_name_length = settings.max_name_length
        self._bodies = Bodies(settings, GatewaySettings.read())

        @cache
        def seconds(method: str, route: str, status: int) -> Histogram:
            labels = {"method": method, "route": route, "status": str(status)}
            return context.metrics.seconds("http_request", "Time to a response's start.", **labels)

        self._seconds = seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def send_and_measure(message: Message) -> None:
            if message["type"] == "http.response.start":
                # A route's template, never its path, which holds a user's name.
                route = getattr(scope.get("route"), "path_format", "other")
                method = scope["method"] if scope["method"] in METHODS else "other"
                elapsed = time.perf_counter() - started
                self._seconds(method, route, message["status"]).observe(elapsed)
            await send(message)

        refusal = None
        if scope["path"].startswith("/v1/"):
            scope["path"] = scope["raw_path"].decode("latin-1")
            refusal = self._check_key(scope) or self._check_names(scope["path"])
        else:
            scope["path"] = SCROBBLING.sub("/1/", scope["path"])
        if refusal or scope["method"] == "GET":
            await (refusal or self._app)(scope, receive, send_and_measure)
        elif scope["path"] == STREAMED:
            await self._app(scope, self._bodies.in_time(receive), send_and_measure)
        else:
            with self._bodies.held(self._bodies.in_time(receive)) as bounded:
                await self._app(scope, bounded, send_and_measure)

    def _check_key(self, scope: Scope) -> Response | None:
        scheme, _, key = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
        key = key.strip() if scheme.lower() == b"bearer" else b""
        if key and compare_digest(key, self._api_key):
            return None
        if key and compare_digest(key, self._read_key):
            path = unquote(scope["path"])
            reads = scope["method"] == "GET" and not path.startswith(OPERATORS_ONLY)
            return None if reads or path == PREVIEW else problem(403, "This key can only read.")
        detail = "Send the key as `Authorization: Bearer KEY`." if not key else "The key is wrong."
        return problem(401, detail, {"WWW-Authenticate": "Bearer"})

    def _check_names(self, path: str) -> Response | None:
        if "%" in path or len(path) > self._max_name_length:
            try:
                for name in filter(None, path.split("/")[3:4] + path.split("/")[5:]):
                    check_name("name", unquote(name, errors="strict"), self._max_name_length)
            except InputError as error:
                return problem(422, f"In the path, {error}.")
            except UnicodeDecodeError:
                return problem(422, "The path is not UTF-8.")
        return None


def _bytes(key: SecretStr | None) -> bytes:
    return key.get_secret_value().encode() if key else b""
