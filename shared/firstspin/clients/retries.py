"""What a gateway's refusal means, and whether and when to send the request again."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from firstspin.errors import ConflictError, InputError, TooLargeError, UnavailableError

FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0
LATER = (408, 429, 502, 503, 504)  # from the gateway, or from a proxy in front of it
NOT_APPLIED = "It was accepted but not applied; see `firstspin status`."
UNSENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class NotFoundError(InputError):
    """There is no such user, artist, track or token."""


class LaterError(UnavailableError):
    """The answer was to try again."""

    def __init__(self, cause: str, after: float = 0) -> None:
        super().__init__(cause)
        self.after = after


class NoAnswerError(UnavailableError):
    """The request may have been carried out all the same."""


class NotSentError(NoAnswerError):
    """The request never left."""


@contextmanager
def reaching(url: str) -> Iterator[None]:
    try:
        yield
    except (httpx.LocalProtocolError, httpx.UnsupportedProtocol):
        # Their messages may quote the key.
        raise InputError(f"The address {url!r}, or a key, cannot be sent over HTTP.") from None
    except httpx.TransportError as error:
        kind = NotSentError if isinstance(error, UNSENT) else NoAnswerError
        cause = str(error) or type(error).__name__
        raise kind(f"There is no answer from {url}: {cause}") from None


def problem_in(response: httpx.Response) -> Exception:
    """The error that a response stands for. Its body must have been read."""
    status = response.status_code
    is_problem = response.headers.get("content-type") == "application/problem+json"
    stranger = f"{response.url.host} answered {status}, and may not be firstspin."
    cause = response.json()["detail"] if is_problem else stranger
    if status in LATER:
        after = response.headers.get("retry-after", "")
        return LaterError(cause, int(after) if after.isdecimal() else 0)
    if status >= 500 or not is_problem:
        return UnavailableError(cause)
    kinds = {404: NotFoundError, 409: ConflictError, 413: TooLargeError}
    return kinds.get(status, InputError)(cause)


def check_applied(response: httpx.Response) -> None:
    """Raises LaterError if a write that was sent with `wait` has only been queued."""
    if response.status_code == httpx.codes.ACCEPTED:
        raise LaterError(NOT_APPLIED)


class Pauses:
    """The pauses between the attempts at one request. They grow, and honour `Retry-After`."""

    def __init__(self, patience: float) -> None:
        self._deadline = time.monotonic() + patience
        self._longest = FIRST_PAUSE

    def after(self, fault: UnavailableError) -> float:
        """The seconds to pause after this fault. Raises it if patience would run out first."""
        asked = fault.after if isinstance(fault, LaterError) else 0
        # The random part keeps clients that failed together from coming back together.
        pause = asked + self._longest * random.uniform(0.5, 1)
        self._longest = min(2 * self._longest, LONGEST_PAUSE)
        if time.monotonic() + pause > self._deadline:
            raise fault
        return pause
