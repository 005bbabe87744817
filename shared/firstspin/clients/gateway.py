"""A client of a running firstspin."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self
from urllib.parse import quote, urlsplit

import httpx

from firstspin.data_folder import DataFolder
from firstspin.errors import ConflictError, InputError, TooLargeError, UnavailableError
from firstspin.settings import Settings

PATIENCE_SECONDS = 120  # with a gateway that answers "later"
LOOPBACK = ("127.0.0.1", "localhost", "::1")


def segment(name: str) -> str:
    """A name as one part of a path.

    >>> segment("AC/DC"), segment("..")
    ('AC%2FDC', '%2E%2E')
    """
    return quote(name, safe="", errors="surrogateescape").replace(".", "%2E")


class Client:
    """Raises InputError for what the gateway refuses, and UnavailableError when it cannot serve."""

    def __init__(self, url: str, key: str) -> None:
        self.url = url
        try:
            self.http = httpx.Client(
                base_url=url,
                headers={b"Authorization": f"Bearer {key}".encode()},
                timeout=httpx.Timeout(None, connect=5),
                trust_env=urlsplit(url).hostname not in LOOPBACK,
            )
        except (httpx.InvalidURL, ValueError) as error:
            raise InputError(f"FIRSTSPIN_URL is not valid: {error}") from None

    @classmethod
    def from_environment(cls) -> Self:
        """For FIRSTSPIN_URL and FIRSTSPIN_API_KEY, or else what `up` left in the data folder."""
        settings = Settings.read()
        folder = DataFolder(settings.data)
        own_url = folder.url()
        # Whatever answers on the usual port may be serving the original of this folder.
        if (
            not (settings.url or own_url)
            and "data" in settings.model_fields_set
            and folder.was_used
        ):
            raise UnavailableError(
                f"No firstspin is running on {folder.path}: start `firstspin up`."
            )
        url = (settings.url or own_url or f"http://127.0.0.1:{settings.port}").rstrip("/")
        if given := settings.api_key or settings.read_key:
            return cls(url, given.get_secret_value())
        # The folder's key is for the folder's gateway, and is never sent elsewhere.
        if url.replace("localhost", "127.0.0.1") == own_url and (key := folder.stored_key()):
            return cls(url, key)
        raise InputError("There is no key: start `firstspin up`, or set FIRSTSPIN_API_KEY.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()

    def call(self, method: str, path: str, **request: Any) -> Any:
        """The answer's JSON, if it has a body."""
        response = self._send(method, path, **request)
        return response.json() if response.content else None

    def apply(self, method: str, path: str, wait: bool = True, **request: Any) -> httpx.Response:
        """Send a write that is safe to repeat, until it is applied or, without `wait`, queued."""
        request["params"] = {**request.get("params", {}), "wait": wait}
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                response = self._send(method, path, **request)
            except _LaterError as later:
                cause = str(later)
                time.sleep(1)
            else:
                if not wait or response.status_code != httpx.codes.ACCEPTED:
                    return response
                cause = "It was accepted but not applied; see `firstspin status`."
        raise UnavailableError(cause)

    def download(self, path: str) -> Iterator[bytes]:
        with self._open("GET", path) as response:
            yield from response.iter_bytes()

    def _send(self, method: str, path: str, **request: Any) -> httpx.Response:
        with self._open(method, path, **request) as response:
            response.read()
            return response

    @contextmanager
    def _open(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        try:
            with self.http.stream(method, path, **request) as response:
                _raise_for_problem(response)
                yield response
        except httpx.TransportError as error:
            raise UnavailableError(f"There is no answer from {self.url}: {error}") from None


class _LaterError(UnavailableError):
    pass


def _raise_for_problem(response: httpx.Response) -> None:
    if response.is_success:
        return
    status = response.status_code
    if response.headers.get("content-type") != "application/problem+json":
        raise UnavailableError(f"{response.url.host} answered {status}, and may not be firstspin.")
    response.read()
    kinds: dict[int, type[Exception]] = {409: ConflictError, 413: TooLargeError, 503: _LaterError}
    kind = kinds.get(status, InputError if status < 500 else UnavailableError)
    raise kind(response.json()["detail"])
