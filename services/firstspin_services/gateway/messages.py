"""Bodies in and out, and their place in the OpenAPI document."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import Query
from starlette.datastructures import QueryParams, UploadFile
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from firstspin.errors import InputError, TooLargeError
from firstspin.settings import Settings
from firstspin_services.gateway.problems import MEDIA_TYPE, Problem

MULTIPART_OVERHEAD_BYTES = 16_384
SHORT_QUERY_BYTES = 40  # clients send the same few of these again and again
_BINARY = {"type": "string", "format": "binary"}
PICTURE_BODY = {
    "image/*": {"schema": _BINARY},
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}
    },
}
SCHEMAS: dict[str, Any] = {}  # of every type that a route has documented

Count = Annotated[int, Query(ge=1, le=1000)]
Wait = Annotated[bool, Query(description="Answer 200 once applied, or 202 if time runs out.")]
Backfill = Annotated[
    bool,
    Query(description="History: it emits and scores no lists, and brings back no erased user."),
]

T = TypeVar("T")
S = TypeVar("S", bound=msgspec.Struct)


def limited(request: Request, max_bytes: int, what: str, slack: int = 0) -> Request:
    """The same request, refused as soon as its body is seen to be too large."""
    received = 0

    def check(size: int) -> None:
        if size > max_bytes + slack:
            raise TooLargeError(f"The {what} is larger than the limit of {max_bytes:,} bytes.")

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(request.headers.get("content-length", 0)))
    return Request(request.scope, receive)


async def read_json(request: Request, kind: type[T], settings: Settings) -> T:
    body = await limited(request, settings.max_request_bytes, "request").body()
    try:
        value = msgspec.json.decode(body, type=kind)
    except (ValueError, RecursionError) as error:
        raise InputError(str(error)[:500]) from None
    if isinstance(value, list) and len(value) > settings.max_request_rows:
        raise TooLargeError(f"A request takes at most {settings.max_request_rows:,} rows.")
    return value


def read_query(request: Request, kind: type[S]) -> S:
    """For a busy route: FastAPI pays for each parameter, even an absent one.

    Do not change the result, which other requests may share.
    """
    text = request.scope["query_string"]
    parse: Callable[..., S] = _remembered_query if len(text) <= SHORT_QUERY_BYTES else _parsed_query
    return parse(text, kind)


def _parsed_query(text: bytes, kind: type[S]) -> S:
    query, defaults = QueryParams(text), kind()
    values = {
        name: query.getlist(name) if isinstance(getattr(defaults, name), list) else query[name]
        for name in query.keys() & kind.__struct_fields__
    }
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"In the query: {error}"[:500]) from None


_remembered_query: Callable[..., Any] = lru_cache(_parsed_query)


async def read_picture(request: Request, settings: Settings) -> bytes:
    request = limited(request, settings.max_picture_bytes, "picture", MULTIPART_OVERHEAD_BYTES)
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return await request.body()
    async with request.form(max_files=1, max_fields=10) as form:
        for value in form.values():
            if isinstance(value, UploadFile):
                return await value.read()
    raise InputError("The form holds no file.")


def json_response(value: object, status: int = 200) -> Response:
    """`value` may be JSON already."""
    body = value if isinstance(value, bytes) else msgspec.json.encode(value)
    return Response(body, status, media_type="application/json")


def documented(body: Any = None, query: Any = None, **responses: Any) -> dict[str, Any]:
    """A route's arguments for FastAPI, from msgspec types: `documented(list[X], ok=Y)`.

    A body or a response may also be a dictionary of media types, and a response None.
    """
    statuses = {"ok": 200, "accepted": 202, "no_content": 204}
    described: dict[int | str, Any] = {
        statuses[name]: {"content": _content(kind)} if kind else {}
        for name, kind in responses.items()
    }
    trouble = {"description": "A problem", "content": _content(Problem, MEDIA_TYPE)}
    request: dict[str, Any] = {}
    if body:
        request["requestBody"] = {"required": True, "content": _content(body)}
    if query:
        fields = msgspec.json.schema(query)["$defs"][query.__name__]["properties"]
        request["parameters"] = [
            {"name": name, "in": "query", "schema": schema} for name, schema in fields.items()
        ]
    return {
        "status_code": next(iter(described)),
        "responses": described | {"4XX": trouble, 503: trouble},
        "response_class": Response,
        "openapi_extra": request,
    }


def _content(kind: Any, media_type: str = "application/json") -> dict[str, Any]:
    if isinstance(kind, dict):
        return kind
    (schema,), components = msgspec.json.schema_components(
        [kind], ref_template="#/components/schemas/{name}"
    )
    SCHEMAS.update(components)
    return {media_type: {"schema": schema}}
