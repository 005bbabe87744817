"""Listens, totals and thumbs."""

from typing import Annotated, Any

import msgspec
from fastapi import FastAPI, Header, Request, Response

from firstspin.listens import Listen, Thumb, Total
from firstspin.store.listeners.reports import Outcome
from firstspin_services.gateway.messages import Backfill, Wait, documented, json_response, read_json
from firstspin_services.gateway.state import Gateway

IdempotencyKey = Annotated[
    str | None, Header(description="Names the request, so that a retry is not counted again.")
]


class Receipt(msgspec.Struct):
    accepted: int


class Applied(Outcome, kw_only=True):
    """What became of the rows that were accepted."""

    accepted: int


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    def add_route(name: str, kind: Any, description: str) -> None:
        @app.post(
            f"/v1/{name}",
            name=name,
            description=description,
            **documented(kind, accepted=Receipt, ok=Applied),
        )
        async def submit(
            request: Request,
            wait: Wait = False,
            backfill: Backfill = False,
            idempotency_key: IdempotencyKey = None,
        ) -> Response:
            began = gateway.context.clock()
            reports = await read_json(request, kind, gateway.settings)
            outcome = await gateway.submit(
                reports, began=began, idempotency_key=idempotency_key, backfill=backfill, wait=wait
            )
            if outcome is None:
                return json_response(Receipt(len(reports)), 202)
            return json_response(Applied(**msgspec.structs.asdict(outcome), accepted=len(reports)))

    add_route("listens", list[Listen], "Count plays and skips. If one is bad, none is applied.")
    add_route("playcounts", list[Total], "Set totals. Listens after `as_of` are added to them.")
    add_route("thumbs", list[Thumb], "Give tracks a thumb up or down, or take one back.")
