"""The web console: its files, which hold no data and need no key, and the routes only it uses."""

import asyncio
from hmac import compare_digest
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from fastapi import FastAPI, HTTPException, Query, Request, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from firstspin.events import Recommendations
from firstspin.serving import Options
from firstspin.store.listeners.finding import find_users
from firstspin_services.gateway.messages import json_response
from firstspin_services.gateway.state import Gateway

FOLDER = Path(__file__).parents[1] / "console"
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # an upgrade must not mix old modules with new
}
SAMPLE_SCENES = (0, 4, 8, 2, 7, 9, 5)
SAMPLE_LISTENERS = ("new-pop-fan", "new-metal-fan", "new-soul-fan", "sim-00042", "sim-00007")
LISTENERS_FOUND = 8


class Setup(msgspec.Struct):
    can_write: bool
    max_picture_bytes: int
    demo: bool
    sample_pictures: int
    sample_listeners: list[str]


class KnownArtist(msgspec.Struct):
    artist: str
    artist_id: str | None
    plays: int
    liked: bool


class Taste(msgspec.Struct):
    recommendations: Recommendations
    played: list[KnownArtist]  # most played first
    disliked: list[KnownArtist]


class ConsoleFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        return response


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    serving, settings = gateway.serving, gateway.settings
    scenes = SAMPLE_SCENES if settings.demo else ()
    files = ConsoleFiles(directory=FOLDER)
    app.mount("/console", files)

    def has_full_key(request: Request) -> bool:
        assert settings.api_key
        key = request.headers["authorization"].partition(" ")[2].strip().encode("latin-1")
        return compare_digest(key, settings.api_key.get_secret_value().encode())

    @app.get("/", include_in_schema=False)
    async def page(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    @app.get("/v1/console", include_in_schema=False)
    async def setup(request: Request) -> Response:
        samples = SAMPLE_LISTENERS if settings.demo else ()
        return json_response(
            Setup(
                can_write=has_full_key(request),
                max_picture_bytes=settings.max_picture_bytes,
                demo=settings.demo,
                sample_pictures=len(scenes),
                sample_listeners=[u for u in samples if (await serving.listeners.read(u)).name],
            )
        )

    @app.get("/v1/console/samples/{number:int}", include_in_schema=False)
    async def sample_picture(number: int) -> Response:
        if number >= len(scenes):
            raise HTTPException(404, "There is no such sample.")
        return Response(await asyncio.to_thread(_paint, scenes[number]), media_type="image/jpeg")

    @app.get("/v1/console/listeners", include_in_schema=False)
    async def search_listeners(
        request: Request, q: Annotated[str, Query(max_length=settings.max_name_length)] = ""
    ) -> Response:
        """A read-only key may be handed to a front end, so it does not get to list users."""
        if not has_full_key(request):
            raise HTTPException(403, "This key cannot search for listeners.")
        return json_response(await find_users(gateway.context.database, q, LISTENERS_FOUND))

    @app.get("/v1/console/taste", include_in_schema=False)
    async def taste(user: str) -> Response:
        """The listener never sees this list, so the monitor is not told that it was served."""
        listener = await serving.listener(user)
        evidence = listener.evidence
        plays = dict(zip(evidence.played.tolist(), evidence.plays.tolist(), strict=True))
        liked, disliked = set(evidence.liked.tolist()), evidence.disliked.tolist()
        names = await serving.listeners.artist_names.of([*plays, *disliked])

        def known(artist: int) -> KnownArtist:
            return KnownArtist(*names[artist], plays.get(artist, 0), artist in liked)

        listing = await serving.recommend(user, listener, Options())
        return json_response(
            Taste(
                recommendations=await serving.explain(user, listing),
                played=sorted(map(known, plays), key=lambda each: -each.plays),
                disliked=list(map(known, disliked)),
            )
        )


def _paint(scene: int) -> bytes:
    from firstspin.simulation.avatars import avatar  # only the demo should pay for loading it

    return avatar(scene, np.random.default_rng(scene))
