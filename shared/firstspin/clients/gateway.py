"""How to reach a running firstspin, and the commands' untyped client of it."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlsplit

import httpx

from firstspin.clients.retries import LaterError, Pauses, check_applied, problem_in, reaching
from firstspin.data_folder import DataFolder
from firstspin.errors import InputError, UnavailableError
from firstspin.settings import Settings

PATIENCE_SECONDS = 120  # with a gateway that answers "later"
LOOPBACK = ("127.0.0.1", "localhost", "::1")
CONNECT_SECONDS = 5

T = TypeVar("T")
Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)


def segment(name: str) -> str:
    """A name as one part of a path.

    >>> segment("AC/DC"), segment("..")
    ('AC%2FDC', '%2E%2E')
    """
    return quote(name, safe="", errors="surrogateescape").replace(".", "%2E")


def find_gateway() -> tuple[str, str]:
    """FIRSTSPIN_URL and FIRSTSPIN_API_KEY, or else what `up` left in the data folder."""
    settings = Settings.read()
    folder = DataFolder(settings.data)
    own_url = folder.url()
    # Do not fall back on the usual port. This folder may be a copy, and a command meant for it
    # would then change the system that is running on the original.
    if not (settings.url or own_url) and "data" in settings.model_fields_set and folder.was_used:
        raise UnavailableError(f"No firstspin is running on {folder.path}: start `firstspin up`.")
    url = (settings.url or own_url or f"http://127.0.0.1:{settings.port}").rstrip("/")
    if given := settings.api_key or settings.read_key:
        return url, given.get_secret_value()
    # The folder's key is for the folder's gateway, and is never sent elsewhere.
    if url.replace("localhost", "127.0.0.1") == own_url and (key := folder.stored_key()):
        return url, key
    raise InputError("There is no key: start `firstspin up`, or set FIRSTSPIN_API_KEY.")


def connect(kind: type[Http], url: str, key: str, timeout: float | None = None) -> Http:
    try:
        return kind(
            base_url=url,
            headers={b"Authorization": f"Bearer {key.strip()}".encode()},
            timeout=httpx.Timeout(timeout, connect=CONNECT_SECONDS),
            trust_env=urlsplit(url).hostname not in LOOPBACK,
        )
    except (httpx.InvalidURL, ValueError) as error:
        raise InputError(f"FIRSTSPIN_URL is not valid: {error}") from None


def repeat(
    attempt: Callable[[], T], faults: tuple[type[UnavailableError], ...], patience: float
) -> T:
    """Make the attempt again after each of these faults, for up to `patience` seconds."""
    pauses = Pauses(patience)
    while True:
        try:
            return attempt()
        except faults as fault:
            time.sleep(pauses.after(fault))


class Client:
    """Raises InputError for what the gateway refuses, and UnavailableError when it cannot serve."""

    def __init__(self, url: str, key: str, timeout: float | None = None) -> None:
        self.url = url
        self.http = connect(httpx.Client, url, key, timeout)

    @classmethod
    def from_environment(cls) -> Self:
        return cls(*find_gateway())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()

    def call(self, method: str, path: str, **request: Any) -> Any:
        """The answer's JSON, if it has a body."""
        response = self.send(method, path, **request)
        return response.json() if response.content else None

    def apply(self, method: str, path: str, wait: bool = True, **request: Any) -> httpx.Response:
        """Send a write that is safe to repeat, until it is applied or, without `wait`, queued."""
        request["params"] = {**request.get("params", {}), "wait": wait}

        def attempt() -> httpx.Response:
            response = self.send(method, path, **request)
            if wait:
                check_applied(response)
            return response

        return repeat(attempt, (LaterError,), PATIENCE_SECONDS)

    def download(self, path: str) -> Iterator[bytes]:
        with self.open("GET", path) as response:
            yield from response.iter_bytes()

    def send(self, method: str, path: str, **request: Any) -> httpx.Response:
        with self.open(method, path, **request) as response:
            response.read()
            return response

    @contextmanager
    def open(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        with reaching(self.url), closing(self.begin(method, path, **request)) as response:
            yield response

    def begin(self, method: str, path: str, **request: Any) -> httpx.Response:
        """Returns once the status has come. The body is still to be read."""
        with reaching(self.url):
            response = self.http.send(self.http.build_request(method, path, **request), stream=True)
            if not response.is_success:
                response.read()
                raise problem_in(response)
            return response
