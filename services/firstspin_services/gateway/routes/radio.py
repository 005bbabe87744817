"""The radio: hand out the next tracks, preview them, and see what was served."""

from typing import Annotated

from fastapi import FastAPI, Query, Request, Response

from firstspin.errors import InputError
from firstspin.radio.tickets import MOST_TICKETS
from firstspin.serving.queues import Queue, Served
from firstspin.serving.radio import Radio
from firstspin.serving.stations import StationQuery, TrackCount
from firstspin_services.gateway.messages import documented, json_response, read_query
from firstspin_services.gateway.state import Gateway

RADIO = "/v1/users/{user:name}/radio"


class PreviewQuery(StationQuery):
    n: TrackCount = 10


def _options(request: Request, kind: type[StationQuery]) -> StationQuery:
    """An option that would be passed over is refused."""
    query, given = read_query(request, kind), request.query_params
    for name in given:
        if name not in kind.__struct_fields__:
            known = ", ".join(kind.__struct_fields__)
            raise InputError(f"The radio has no option {name[:100]!r}. It has {known}.")
        if len(given.getlist(name)) > 1 and not isinstance(getattr(query, name), list):
            raise InputError(f"`{name}` can be given only once.")
    return query


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    radio = Radio(gateway.context, gateway.serving)

    @app.post(f"{RADIO}/next", **documented(query=StationQuery, ok=Queue))
    async def next_tracks(user: str, request: Request) -> Response:
        """Hand out the next tracks, and remember them. Report each with its `ticket`.

        The same `Idempotency-Key` and options give the same tracks again.
        """
        query, key = _options(request, StationQuery), request.headers.get("idempotency-key")
        return json_response(await radio.hand_out(user, query, key))

    @app.get(RADIO, **documented(query=PreviewQuery, ok=Queue))
    async def preview_tracks(user: str, request: Request) -> Response:
        """The tracks that would come next. Nothing is remembered."""
        return json_response(await radio.preview(user, _options(request, PreviewQuery)))

    @app.get(f"{RADIO}/served", **documented(ok=Served))
    async def served_tracks(
        user: str, n: Annotated[int, Query(ge=1, le=MOST_TICKETS)] = 50
    ) -> Response:
        """What the user was handed, why, and what became of it. The latest is first."""
        return json_response(await radio.served(user, n))
