"""The screens of artists from which a newcomer picks."""

from typing import Annotated

import msgspec
from fastapi import FastAPI, Request, Response

from firstspin.serving.onboarding import Offer, Onboarding
from firstspin_services.gateway.messages import documented, json_response, read_query
from firstspin_services.gateway.routes.recommendations import Names
from firstspin_services.gateway.state import Gateway


class ScreenQuery(msgspec.Struct):
    n: Annotated[int, msgspec.Meta(ge=1, le=100)] = 12
    seen: Names = []
    seen_id: Names = []


class Screen(msgspec.Struct):
    user: str
    items: list[Offer]


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    screens = Onboarding(gateway.serving)

    @app.get("/v1/users/{user:name}/onboarding", **documented(query=ScreenQuery, ok=Screen))
    async def onboarding(user: str, request: Request) -> Response:
        """Whom to offer next. Artists that were `seen` and not picked count as passed over."""
        query = read_query(request, ScreenQuery)
        seen = await gateway.serving.listeners.artist_names.known(query.seen, query.seen_id)
        return json_response(Screen(user, await screens.screen(user, seen, query.n)))
