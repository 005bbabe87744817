"""For operators: the tokens with which users' scrobblers submit listens."""

import msgspec
from fastapi import FastAPI, HTTPException, Response

from firstspin.store.listeners.tokens import Holder, Tokens
from firstspin_services.gateway.messages import documented, json_response
from firstspin_services.gateway.state import Gateway

TOKEN = "/v1/tokens/{user:name}"


class IssuedToken(msgspec.Struct):
    user: str
    token: str


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    tokens = Tokens(gateway.context.database)

    @app.get("/v1/tokens", **documented(ok=list[Holder]))
    async def token_holders() -> Response:
        """Who has a token, and since when."""
        return json_response(await tokens.holders())

    @app.post(TOKEN, **documented(ok=IssuedToken))
    async def issue_token(user: str) -> Response:
        """Make a token for the user's scrobblers. It replaces their last, and is shown once."""
        token = await tokens.issue(user, gateway.context.clock())
        response = json_response(IssuedToken(user, token))
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.delete(TOKEN, **documented(no_content=None))
    async def revoke_token(user: str) -> None:
        """Stop the user's token at once. Their listens stay."""
        if not await tokens.revoke(user):
            raise HTTPException(404, "This user has no token.")
