"""Listens and totals."""

from typing import Annotated, Any

import msgspec
from fastapi import FastAPI, Header, Request, Response

from firstspin.listens import Listen, Total
from firstspin_services.gateway.messages import Backfill, Wait, documented, json_response, read_json
from firstspin_services.gateway.state import Gateway

IdempotencyKey = Annotated[
    str | None, Header(description="Names the request, so that a retry is not counted again.")
]


class Receipt(msgspec.Struct):
    accepted: int


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    def add_route(name: str, kind: Any, description: str) -> None:
        @app.post(
            f"/v1/{name}",
            name=name,
            description=description,
            **documented(kind, accepted=Receipt, ok=Receipt),
        )
        async def submit(
            request: Request,
            wait: Wait = False,
            backfill: Backfill = False,
            idempotency_key: IdempotencyKey = None,
        ) -> Response:
            reports = await read_json(request, kind, gateway.settings)
            applied = await gateway.submit(
                reports, idempotency_key=idempotency_key, backfill=backfill, wait=wait
            )
            return json_response(Receipt(len(reports)), 200 if applied else 202)

    add_route("listens", list[Listen], "Count plays. If one is bad, none is applied.")
    add_route("playcounts", list[Total], "Set totals. Listens after `as_of` are added to them.")
