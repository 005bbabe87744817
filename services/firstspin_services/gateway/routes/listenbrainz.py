"""The part of ListenBrainz's API that scrobblers need, under /1."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
import numpy as np
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse

from firstspin.errors import InputError
from firstspin.listen_log import NO_TRACK, How, Log
from firstspin.listens import Listen, Text, named_by_position
from firstspin.retry import PASSING_FAULTS
from firstspin.settings.gateway import GatewaySettings
from firstspin.store.listeners.allowances import Allowances
from firstspin.store.listeners.tokens import Tokens
from firstspin_services.gateway.messages import json_response, read_json, read_query
from firstspin_services.gateway.problems import EXPECTED, answer_with_problem
from firstspin_services.gateway.state import Gateway

MOST_LISTENS = 1_000
CHARACTERS_A_LISTEN = 200  # each further 200 in its names count as one more against the allowance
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


class Page(msgspec.Struct):
    """Which listens to show. Times are whole seconds, and both bounds are left out."""

    count: Annotated[int, msgspec.Meta(ge=0)] = 25
    min_ts: float | None = None
    max_ts: float | None = None

    def of(self, log: Log) -> Log:
        """Newest first. With `min_ts` alone, the page is the one just after it."""
        seconds, count = np.floor(log["time"]), min(self.count, MOST_LISTENS)
        is_shown = (log["how"] & How.SKIPPED == 0) & (log["track"] != NO_TRACK)
        if self.min_ts is not None:
            is_shown &= seconds > self.min_ts
        if self.max_ts is not None:
            is_shown &= seconds < self.max_ts
        shown: Log = log[is_shown]
        is_forward = self.min_ts is not None and self.max_ts is None
        return shown[:count][::-1] if is_forward else shown[::-1][:count]


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    tokens = Tokens(gateway.context.database)
    a_day = GatewaySettings.read().token_listens_a_day
    allowances = Allowances(gateway.context.database, a_day)
    listeners, tracks = gateway.serving.listeners, gateway.serving.catalogs.tracks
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
        if listens := scrobbles.by(user):
            await submit(token_in_header(request), listens, scrobbles.listen_type == "import")
        return json_response({"status": "ok"})

    async def submit(token: str, listens: list[Listen], backfill: bool) -> None:
        cost = sum(1 + len(f"{each.artist}{each.track}") // CHARACTERS_A_LISTEN for each in listens)
        if seconds := await allowances.spend(token, cost):
            # Not 429, on which Navidrome drops the listen.
            detail = f"This token has sent its {a_day:,} listens for the day."
            raise HTTPException(503, detail, {"Retry-After": str(seconds)})
        try:
            await gateway.submit(listens, backfill=backfill)
        except Exception:
            with suppress(*PASSING_FAULTS):
                await allowances.give_back(token, cost)
            raise

    @api.get("/user/{user:path}/listens")
    async def listens_of(user: str, request: Request) -> Response:
        """multi-scrobbler looks here before each scrobble, and sends nothing if it cannot."""
        if await authenticate(request) != user:
            raise HTTPException(403, "A token shows only its own user's listens.")
        page = read_query(request, Page)
        rows = page.of((await listeners.read(user, for_tracks=True)).evidence.log)
        artists = await listeners.artist_names.of(rows["artist"].tolist())
        titles = await tracks.of(rows["track"].tolist())
        listens = [
            {
                "user_name": user,
                "listened_at": int(time),
                "track_metadata": {
                    "artist_name": artists[artist].name,
                    "track_name": titles[track].name,
                    "additional_info": {},
                },
            }
            for time, artist, track in rows[["time", "artist", "track"]].tolist()
        ]
        payload = {"count": len(listens), "user_id": user, "listens": listens}
        return json_response({"payload": payload})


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
