"""How one description of a route becomes a method of both the plain and the async client."""

import inspect
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from functools import wraps
from string import Formatter
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, get_args, overload
from uuid import uuid4

import httpx
import msgspec

from firstspin.clients.gateway import CONNECT_SECONDS, segment
from firstspin.clients.retries import LaterError, NoAnswerError, NotSentError, check_applied
from firstspin.errors import InputError, UnavailableError

P = ParamSpec("P")
T = TypeVar("T")
Names = str | Iterable[str]  # one, or several
Reader = Callable[[httpx.Response], T]


def json_of(kind: type[T], when_empty: bytes = b"{}") -> Reader[T]:
    return lambda response: msgspec.json.decode(response.content or when_empty, type=kind)


def nothing(_: httpx.Response) -> None:
    return None


@dataclass
class Call(Generic[T]):
    """One request, and how to read its answer. Every attempt sends the very same bytes."""

    reader: Reader[T]
    json: object = None
    content: object = None
    query: dict[str, Any] = field(default_factory=dict)
    is_slow: bool = False  # it takes as long as its work, so no timeout applies
    is_repeatable: bool = True
    request: dict[str, Any] = field(init=False, default_factory=dict)  # httpx's arguments

    def prepare(self, options: dict[str, Any]) -> None:
        headers = {}
        if "idempotency_key" in options:
            headers["Idempotency-Key"] = segment(options.pop("idempotency_key") or uuid4().hex)
        if self.json is not None:
            headers["Content-Type"] = "application/json"
            self.content = msgspec.json.encode(self.json)
        self.query |= {
            name: list(value)
            if isinstance(value, Iterable) and not isinstance(value, str)
            else value
            for name, value in options.items()
            if value is not None
        }
        self.request = {"params": self.query, "headers": headers, "content": self.content}
        if self.is_slow:
            self.request["timeout"] = httpx.Timeout(None, connect=CONNECT_SECONDS)

    @property
    def passing_faults(self) -> tuple[type[UnavailableError], ...]:
        """The faults after which it is safe to send the request again."""
        return (LaterError, NoAnswerError) if self.is_repeatable else (NotSentError,)

    def read(self, response: httpx.Response) -> T:
        if self.query.get("wait"):
            check_applied(response)
        try:
            return self.reader(response)
        except msgspec.DecodeError as error:
            host = response.url.host
            raise UnavailableError(f"{host} did not answer as firstspin does: {error}") from None


class Plain(Protocol):
    def __enter__(self) -> Any: ...


class Async(Protocol):
    async def __aenter__(self) -> Any: ...


class Route(Generic[P, T]):
    """A method that returns its answer on a plain client, and is awaited on an async one.

    The path takes the arguments that it names, and keyword-only arguments are the query. But
    `idempotency_key` is a header, which is made up if the caller gives none.
    """

    def __init__(
        self, method: str, path: str, describe: Callable[Concatenate[Any, P], Call[T]]
    ) -> None:
        self.method, self.path = method, path
        signature = inspect.signature(describe)
        in_path = [name for _, name, _, _ in Formatter().parse(path) if name]
        self.options = [p.name for p in signature.parameters.values() if p.kind is p.KEYWORD_ONLY]

        @wraps(describe)
        def perform(client: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
            call, given = describe(client, *args, **kwargs), signature.bind(client, *args, **kwargs)
            given.apply_defaults()
            call.prepare({name: given.arguments[name] for name in self.options})
            parts = {name: _part(name, given.arguments[name]) for name in in_path}
            return client._perform(method, path.format_map(parts), call)

        # So that `help` names the answer, and not the call that fetches it.
        [answer] = get_args(signature.return_annotation)
        vars(perform)["__signature__"] = signature.replace(return_annotation=answer)
        self._perform = perform

    @overload
    def __get__(self, client: None, owner: type) -> Callable[..., Any]: ...
    @overload
    def __get__(self, client: Plain, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: Async, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: object, owner: type) -> object:
        return self._perform if client is None else MethodType(self._perform, client)


def route(
    method: str, path: str
) -> Callable[[Callable[Concatenate[Any, P], Call[T]]], Route[P, T]]:
    return lambda describe: Route(method, path, describe)


def _part(name: str, value: object) -> str:
    # Sent as "None", a missing name would make every such visitor one listener.
    if value is None or value == "":
        raise InputError(f"`{name}` is empty")
    return segment(str(value))
