"""Artists by what a person has typed so far, and the tags in use."""

from typing import Annotated

import msgspec
from fastapi import FastAPI, Query, Response

from firstspin.serving.search import FoundArtist, Search, Tag
from firstspin_services.gateway.messages import documented, json_response
from firstspin_services.gateway.state import Gateway


class FoundArtists(msgspec.Struct):
    items: list[FoundArtist]


class Tags(msgspec.Struct):
    items: list[Tag]


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    search, longest = Search(gateway.context, gateway.serving), gateway.settings.max_name_length

    @app.get("/v1/artists", **documented(ok=FoundArtists))
    async def search_artists(
        q: Annotated[str, Query(max_length=longest)], n: Annotated[int, Query(ge=1, le=100)] = 10
    ) -> Response:
        """Artists whose name or alias begins like `q`, give or take accents, "The" and a typo."""
        return json_response(FoundArtists(await search.artists(q, n)))

    @app.get("/v1/tags", **documented(ok=Tags))
    async def list_tags(n: Annotated[int | None, Query(ge=1)] = None) -> Response:
        """The tags of the artists that may be served, the commonest first."""
        return json_response(Tags((await search.tags())[:n]))
