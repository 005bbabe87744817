"""What a radio asks beyond a list: the next tracks, shows, and similar artists."""

from typing import Annotated

import msgspec
from fastapi import FastAPI, HTTPException, Query, Response

from firstspin.errors import InputError
from firstspin.events import Item
from firstspin.serving.radio import QueuedTrack, next_tracks
from firstspin.serving.shows import RankedShow, ranked_shows
from firstspin_services.gateway.messages import Count, documented, json_response
from firstspin_services.gateway.state import Gateway

City = Annotated[str | None, Query(description="By default, the user's own.")]


class Queue(msgspec.Struct):
    user: str
    items: list[QueuedTrack]


class Shows(msgspec.Struct):
    user: str
    city: str
    items: list[RankedShow]


class Similar(msgspec.Struct):
    artist: str
    items: list[Item]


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

    @app.get("/v1/users/{user:name}/shows", **documented(ok=Shows))
    async def shows(user: str, n: Count = 20, city: City = None) -> Response:
        """A city's upcoming shows, best for this user first."""
        listener = await serving.listener(user)
        if not (city := city or listener.city):
            raise InputError("Give a `city`: this user has none.")
        scoring = await serving.score(user, listener)
        ranked = await ranked_shows(serving, scoring, city, gateway.context.clock(), n)
        return json_response(Shows(user, city, ranked))

    @app.get("/v1/artists/{artist:name}/similar", **documented(ok=Similar))
    async def similar_artists(artist: str, n: Count = 20, artist_id: str | None = None) -> Response:
        """The artists whom this one's fans like, or who share its tags."""
        names, ids = ([], [artist_id]) if artist_id else ([artist], [])
        if not (found := await serving.listeners.artist_names.find(names, ids)):
            raise HTTPException(404, "There is no such artist.")
        return json_response(Similar(artist, await serving.similar(found[0], n)))
