"""A listener's best tracks."""

from typing import Annotated

import msgspec
from fastapi import FastAPI, Request, Response

from firstspin.serving.tracks import TrackList, track_list
from firstspin_services.gateway.messages import documented, json_response, read_query
from firstspin_services.gateway.state import Gateway


class TracksQuery(msgspec.Struct):
    n: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 10
    unheard: bool = False
    explicit: bool = True


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    @app.get("/v1/users/{user:name}/tracks", **documented(query=TracksQuery, ok=TrackList))
    async def tracks(user: str, request: Request) -> Response:
        """The tracks that the user most likely wants next, but none from the last three hours.

        `unheard` leaves out all that they ever started.
        """
        query, now = read_query(request, TracksQuery), gateway.context.clock()
        return json_response(
            await track_list(gateway.serving, user, now, query.n, query.unheard, query.explicit)
        )
