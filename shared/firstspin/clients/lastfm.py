"""The few calls of the Last.fm API that collecting listeners needs: paced, paged and retried."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, Self, TypeVar

import httpx
import msgspec

from firstspin.errors import InputError, TooLargeError, UnavailableError

API_URL = "https://ws.audioscrobbler.com/2.0/"
DEFAULT_AVATAR = "818148bf682d429dc215c1705eb27b98"
PAGE_SIZE = 200
ATTEMPTS = 6
LONGEST_PAUSE = 120
MAX_ANSWER_BYTES = 20_000_000
_PASSING_ERRORS = {8, 11, 16, 29}
_ABOUT_THE_USER = {6: "unknown", 17: "private"}

T = TypeVar("T")
Json = dict[str, Any]


class NoProfileError(Exception):
    """Last.fm will not give this user's data. The message is "unknown" or "private"."""


class Lastfm:
    def __init__(self, api_key: str, url: str = API_URL, requests_a_second: float = 1) -> None:
        if not _is_web_address(url):
            raise InputError("The Last.fm API's address must start with http:// or https://.")
        self._key, self._url = api_key, httpx.URL(url)
        self._interval = 1 / requests_a_second
        self._next_request = 0.0
        self._http = httpx.Client(timeout=30, headers={"User-Agent": "firstspin"})

    def __enter__(self) -> Self:
        logging.getLogger("httpx").addFilter(self._lacks_key)  # it logs each request's URL
        return self

    def __exit__(self, *_: object) -> None:
        logging.getLogger("httpx").removeFilter(self._lacks_key)
        self._http.close()

    def listens(self, user: str, until: int, first_page: int = 1) -> Iterator[list[Json]]:
        """Pages of artist, track and listened_at. New listens do not shift pages up to `until`."""

        def parse(tracks: list[Json]) -> list[Json]:
            return [
                {
                    "artist": str(track["artist"]["#text"]),
                    "track": str(track["name"]),
                    "listened_at": int(track["date"]["uts"]),
                }
                for track in tracks
                if "date" in track  # the track that is playing now has none
            ]

        return self._pages("recenttracks", "track", user, parse, first_page, to=until)

    def totals(self, user: str, first_page: int = 1) -> Iterator[list[Json]]:
        """Pages of artist and plays."""

        def parse(artists: list[Json]) -> list[Json]:
            return [{"artist": str(a["name"]), "plays": int(a["playcount"])} for a in artists]

        return self._pages("topartists", "artist", user, parse, first_page)

    def friends(self, user: str) -> Iterator[str]:
        def parse(friends: list[Json]) -> list[str]:
            return [str(friend["name"]) for friend in friends]

        with suppress(NoProfileError):  # which is also the answer for a user with no friends
            for page in self._pages("friends", "user", user, parse, 1):
                yield from page

    def avatar_url(self, user: str) -> str | None:
        """The largest size, or None if the user has the default avatar."""

        def parse(answer: Json) -> str | None:
            _check_user(answer["user"]["name"], user)
            urls = [str(image["#text"]) for image in answer["user"].get("image") or ()]
            url = next(filter(None, reversed(urls)), DEFAULT_AVATAR)
            return None if DEFAULT_AVATAR in url else url

        return self._retried(partial(self._call, parse, method="user.getinfo", user=user))

    def download(self, url: str) -> bytes | None:
        """None if it is gone, too large, or neither on HTTPS nor beside the API."""
        if not _is_web_address(url):
            return None
        address = httpx.URL(url)
        if address.scheme != "https" and address.netloc != self._url.netloc:
            return None
        with suppress(TooLargeError):
            status, content = self._retried(partial(self._get, address))
            return content if status == httpx.codes.OK else None
        return None

    def _pages(
        self,
        listing: str,
        item: str,
        user: str,
        parse_items: Callable[[list[Json]], list[T]],
        first_page: int,
        **query: int,
    ) -> Iterator[list[T]]:
        def parse(answer: Json) -> tuple[list[T], int]:
            about, items = answer[listing]["@attr"], answer[listing].get(item, [])
            _check_user(about["user"], user)
            # A single result comes as an object, not as a list.
            return parse_items([items] if isinstance(items, dict) else items), int(
                about["totalPages"]
            )

        call = partial(self._call, parse, method=f"user.get{listing}", user=user, **query)
        for page in count(first_page):
            items, pages = self._retried(partial(call, limit=PAGE_SIZE, page=page))
            yield items
            if page >= pages:
                return

    def _call(self, parse: Callable[[Json], T], **query: str | int) -> T:
        status, content = self._get(
            self._url.copy_merge_params({**query, "api_key": self._key, "format": "json"})
        )
        try:
            answer = msgspec.json.decode(content)
            if "error" not in answer:
                return parse(answer)
            code, message = int(answer["error"]), self._redacted(answer.get("message"))
        except (msgspec.DecodeError, ValueError, LookupError, TypeError, AttributeError):
            raise UnavailableError(f"an answer (HTTP {status}) that is not the API's") from None
        if code in _ABOUT_THE_USER:
            raise NoProfileError(_ABOUT_THE_USER[code])
        if code in _PASSING_ERRORS:
            raise UnavailableError(f"error {code}, {message}")
        raise InputError(f"Last.fm refused the request with error {code}: {message}")

    def _get(self, url: httpx.URL) -> tuple[int, bytes]:
        time.sleep(max(0, self._next_request - time.monotonic()))
        self._next_request = time.monotonic() + self._interval
        content = bytearray()
        try:
            with self._http.stream("GET", url) as response:
                if response.is_server_error or response.status_code == 429:
                    if (seconds := response.headers.get("Retry-After", "")).isdecimal():
                        self._next_request += min(int(seconds), LONGEST_PAUSE)
                    raise UnavailableError(f"HTTP {response.status_code}")
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > MAX_ANSWER_BYTES:
                        raise TooLargeError(f"Last.fm sent over {MAX_ANSWER_BYTES:,} bytes.")
        except httpx.HTTPError as error:
            raise UnavailableError(self._redacted(str(error) or type(error).__name__)) from None
        return response.status_code, bytes(content)

    def _retried(self, attempt: Callable[[], T]) -> T:
        for failures in range(ATTEMPTS - 1):
            with suppress(UnavailableError):
                return attempt()
            self._next_request += min(5 * self._interval * 2**failures, LONGEST_PAUSE)
        return attempt()

    def _redacted(self, message: object) -> str:
        return str(message).replace(self._key, "<key>")[:200]

    def _lacks_key(self, record: logging.LogRecord) -> bool:
        return "api_key=" not in record.getMessage()


def _check_user(answered: str, asked: str) -> None:
    if answered.casefold() != asked.casefold():
        raise UnavailableError("another user's data")


def _is_web_address(url: str) -> bool:
    try:
        return httpx.URL(url).scheme in ("http", "https") and bool(httpx.URL(url).host)
    except httpx.InvalidURL:
        return False
