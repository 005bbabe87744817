"""Errors as RFC 9457 problem details."""

import logging
import time
from functools import lru_cache
from http import HTTPStatus

import msgspec
from fastapi.exceptions import RequestValidationError
from redis.exceptions import OutOfMemoryError, RedisError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from firstspin.errors import ConflictError, InputError, TooLargeError, UnavailableError
from firstspin.pictures import NotAPictureError
from firstspin.retry import PASSING_FAULTS, described

MEDIA_TYPE = "application/problem+json"
EXPECTED = (HTTPException, RequestValidationError, InputError, ClientDisconnect, *PASSING_FAULTS)

log = logging.getLogger(__name__)


class Problem(msgspec.Struct):
    """An RFC 9457 problem."""

    title: str
    status: int
    detail: str
    type: str = "about:blank"


def problem(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    body = msgspec.json.encode(Problem(HTTPStatus(status).phrase, status, detail))
    return Response(body, status, headers, MEDIA_TYPE)


async def answer_with_problem(_: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return problem(error.status_code, error.detail, dict(error.headers or {}))
        case RequestValidationError():
            first = error.errors()[0]
            return problem(422, f"`{first['loc'][1]}`: {first['msg']}.")
        case TooLargeError():
            return problem(413, str(error))
        case ConflictError():
            return problem(409, str(error))
        case NotAPictureError():
            return problem(415, str(error))
        case InputError():
            return problem(422, str(error))
        case ClientDisconnect():
            return problem(400, "The request ended early.")
        case _ if isinstance(error, PASSING_FAULTS):
            _log_once(described(error), minute=time.monotonic() // 60)
            return problem(503, passing_cause(error), {"Retry-After": "1"})
    return problem(500, "The gateway failed; its log has the cause.")


@lru_cache(maxsize=100)
def _log_once(fault: str, minute: float) -> None:
    log.warning("answering 503", extra={"fault": fault})


def passing_cause(error: Exception) -> str:
    if isinstance(error, UnavailableError):
        return str(error)
    if isinstance(error, OutOfMemoryError):
        return "Redis is full."
    if isinstance(error, RedisError) and str(error).startswith("MISCONF"):
        return "Redis cannot write to its disk."
    return "Redis is not available."
