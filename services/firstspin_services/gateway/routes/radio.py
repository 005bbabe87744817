"""The next tracks to play."""

from typing import Annotated

import msgspec
from fastapi import FastAPI, Query, Response

from firstspin.serving.radio import QueuedTrack, next_tracks
from firstspin_services.gateway.messages import documented, json_response
from firstspin_services.gateway.state import Gateway

City = Annotated[str | None, Query(description="By default, the user's own.")]


class Queue(msgspec.Struct):
    user: str
    items: list[QueuedTrack]


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    serving = gateway.serving

    @app.get("/v1/users/{user:name}/radio", **documented(ok=Queue))
    async def radio(
        user: str, n: Annotated[int, Query(ge=1, le=200)] = 10, city: City = None
    ) -> Response:
        """The next tracks: liked, recommended and local artists, and nothing just heard."""
        listener = await serving.listener(user)
        scoring = await serving.score(user, listener)
        return json_response(
            Queue(user, await next_tracks(serving, scoring, n, city or listener.city))
        )
