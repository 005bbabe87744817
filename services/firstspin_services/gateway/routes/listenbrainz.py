"""The part of ListenBrainz's API that scrobblers need, under /1."""

from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse

from firstspin.errors import InputError
from firstspin.listens import Listen, Text, named_by_position
from firstspin.store.listeners.tokens import Tokens
from firstspin_services.gateway.messages import json_response, read_json
from firstspin_services.gateway.problems import EXPECTED, answer_with_problem
from firstspin_services.gateway.state import Gateway

MOST_LISTENS = 1_000
EARLIEST = datetime(2002, 10, 1, tzinfo=UTC)  # an earlier time is from a clock that was never set
NO_TOKEN = "Send the token as `Authorization: Token TOKEN`."


class TrackMetadata(msgspec.Struct):
    """The rest is not read: scrobblers fill albums and MusicBrainz ids with junk."""

    artist_name: Text
    track_name: Text


class Scrobble(msgspec.Struct):
    track_metadata: TrackMetadata
    listened_at: float | Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,20}$")] | None = None

    def by(self, user: str) -> Listen:
        if self.listened_at is None:
            raise InputError("`listened_at` is missing")
        if (seconds := float(self.listened_at)) < EARLIEST.timestamp():
            raise InputError(f"`listened_at` is before {EARLIEST:%Y-%m-%d}")
        track = self.track_metadata
        return Listen(user, track.artist_name, track=track.track_name, listened_at=seconds)


class Scrobbles(msgspec.Struct):
    listen_type: Literal["single", "import", "playing_now"]
    payload: Annotated[list[Scrobble], msgspec.Meta(min_length=1, max_length=MOST_LISTENS)]

    def by(self, user: str) -> list[Listen]:
        if self.listen_type != "import" and len(self.payload) > 1:
            raise InputError(f"A `{self.listen_type}` request holds one listen.")
        if self.listen_type == "playing_now":
            return []  # it is sent again as a listen, if it is heard for long enough
        listens = []
        for position, scrobble in enumerate(self.payload):
            with named_by_position(position):
                listens.append(scrobble.by(user))
        return listens


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    tokens = Tokens(gateway.context.database)
    # An application of its own, so that even an unknown path fails in ListenBrainz's way.
    api = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        exception_handlers=dict.fromkeys([*EXPECTED, Exception], answer_with_code),
    )
    app.mount("/1", api)

    async def authenticate(request: Request) -> str:
        token = token_in_header(request)
        if token and (user := await tokens.user_of(token)):
            return user
        detail = "Invalid authorization token." if token else NO_TOKEN
        raise HTTPException(401, detail, {"WWW-Authenticate": "Token"})

    @api.get("/validate-token")
    async def validate_token(request: Request) -> Response:
        if not (token := token_in_header(request) or request.query_params.get("token")):
            raise InputError(NO_TOKEN)
        if user := await tokens.user_of(token):
            verdict = {"message": "Token valid.", "valid": True, "user_name": user}
        else:
            verdict = {"message": "Token invalid.", "valid": False}
        return json_response({"code": 200, **verdict})

    @api.post("/submit-listens")
    async def submit_listens(request: Request) -> Response:
        await authenticate(request)
        scrobbles = await read_json(request, Scrobbles, gateway.settings)
        # Again, since a slow body must not bring back a user who was erased meanwhile.
        user = await authenticate(request)
        await gateway.submit(scrobbles.by(user), backfill=scrobbles.listen_type == "import")
        return json_response({"status": "ok"})


def token_in_header(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "token" else ""


async def answer_with_code(request: Request, error: Exception) -> Response:
    """Navidrome reads the status from the body, and takes an error without one for success."""
    problem = await answer_with_problem(request, error)
    code = 400 if problem.status_code == 422 else problem.status_code
    body = {"code": code, "error": msgspec.json.decode(problem.body)["detail"]}
    headers = {k: v for k, v in problem.headers.items() if not k.startswith("content-")}
    return JSONResponse(body, code, headers)
