"""Upcoming shows."""

from typing import Annotated

import msgspec
from fastapi import FastAPI, Query, Response

from firstspin.errors import InputError
from firstspin.serving.shows import RankedShow, ranked_shows
from firstspin_services.gateway.messages import Count, documented, json_response
from firstspin_services.gateway.state import Gateway

City = Annotated[str | None, Query(description="By default, the user's own.")]


class Shows(msgspec.Struct):
    user: str
    city: str
    items: list[RankedShow]


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    serving = gateway.serving

    @app.get("/v1/users/{user:name}/shows", **documented(ok=Shows))
    async def shows(user: str, n: Count = 20, city: City = None) -> Response:
        """A city's upcoming shows, best for this user first."""
        listener = await serving.listener(user)
        if not (city := city or listener.city):
            raise InputError("Give a `city`: this user has none.")
        scoring = await serving.score(user, listener)
        ranked = await ranked_shows(serving, scoring, city, gateway.context.clock(), n)
        return json_response(Shows(user, city, ranked))
