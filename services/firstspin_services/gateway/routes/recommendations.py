"""Lists: for a user, for a picture, and as they become ready."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Annotated

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse

from firstspin import pictures
from firstspin.arrays import numbers
from firstspin.events import Item, Recommendations
from firstspin.models.pictures.neighbors import guess_group
from firstspin.serving import Options
from firstspin.serving.lists import ModelName
from firstspin.store.avatars.pictures import is_generic
from firstspin.store.listeners.users import Member
from firstspin_services.gateway.guard import PREVIEW
from firstspin_services.gateway.messages import (
    PICTURE_BODY,
    Count,
    documented,
    json_response,
    read_picture,
    read_query,
)
from firstspin_services.gateway.state import Gateway

LIST = "/v1/users/{user:name}/recommendations"
KEEP_ALIVE_SECONDS = 15
NEIGHBORS_SHOWN = 24

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Names = Annotated[list[str], msgspec.Meta(max_length=1000)]


class ListQuery(msgspec.Struct):
    n: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 20
    offset: Annotated[int, msgspec.Meta(ge=0, le=10_000)] = 0
    model: ModelName | None = None
    exclude: Names = []
    exclude_id: Names = []
    tag: Names = []
    city: str | None = None
    local_share: Share = 1.0
    discovery: Share | None = None


class Explained(Recommendations, kw_only=True):
    """A picture's list, with what it rests on."""

    chart: list[Item]
    palette: list[tuple[str, float]]  # colour, share
    neighbors: list[Member]  # the nearest few
    guessed_group: str | None


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    serving = gateway.serving

    @app.get(LIST, **documented(query=ListQuery, ok=Recommendations))
    async def recommendations(user: str, request: Request) -> Response:
        """The best artists that the user does not like yet. An unknown user gets the chart."""
        query, excluded = read_query(request, ListQuery), []
        if query.exclude or query.exclude_id:
            excluded = await serving.listeners.artist_names.known(query.exclude, query.exclude_id)
        options = Options(
            n=query.n,
            offset=query.offset,
            model=query.model,
            exclude=excluded,
            tags=query.tag,
            city=query.city,
            local_share=query.local_share,
            discovery=query.discovery,
        )
        return json_response(await gateway.lists.of(user, options))

    @app.post(PREVIEW, **documented(PICTURE_BODY, ok=Recommendations))
    async def preview(
        request: Request, n: Count = 20, model: ModelName | None = None, explain: bool = False
    ) -> Response:
        """The list for a picture, storing nothing.

        `explain` adds `chart`, `palette`, `neighbors` and `guessed_group`.
        """
        pixels = await gateway.decode(await read_picture(request, gateway.settings))
        codes, neighbors = None, numbers()
        if not pictures.is_flat(pixels):
            descriptor = pictures.descriptor(gateway.settings.descriptor)
            codes = await asyncio.to_thread(descriptor.describe, pixels)
            if await is_generic(gateway.context.database, codes.tobytes()):
                codes = None
            else:
                neighbors = await serving.neighbors.nearest(codes)
        stranger = await serving.listeners.stranger(neighbors)
        stranger = replace(stranger, evidence=replace(stranger.evidence, picture=codes))
        found = await serving.explain(
            None, await serving.recommend(None, stranger, Options(n, model=model))
        )
        if not explain:
            return json_response(found)

        chart = await serving.recommend(None, stranger, Options(n, model="popular"))
        members = await gateway.users.members(neighbors)
        return json_response(
            Explained(
                **msgspec.structs.asdict(found),
                chart=(await serving.explain(None, chart)).items,
                palette=await asyncio.to_thread(pictures.palette, pixels),
                neighbors=members[:NEIGHBORS_SHOWN],
                guessed_group=guess_group(member.group for member in members),
            )
        )

    @app.get("/v1/events", **documented(ok={"text/event-stream": {}}))
    async def events(user: str | None = None) -> Response:
        """Server-sent `recommendations-ready`, for one user or for all."""

        async def stream() -> AsyncIterator[bytes]:
            with gateway.fresh_lists.watch(user) as inbox:
                yield b": connected\n\n"
                while not inbox.full():
                    try:
                        async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                            ready = await inbox.get()
                    except TimeoutError:
                        yield b": idle\n\n"
                    else:
                        data = msgspec.json.encode(msgspec.structs.replace(ready, served=None))
                        yield b"event: recommendations-ready\ndata: %b\n\n" % data

        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return StreamingResponse(stream(), headers=headers, media_type="text/event-stream")
