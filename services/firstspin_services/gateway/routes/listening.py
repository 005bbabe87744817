"""Listens, totals and thumbs."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

import msgspec
from fastapi import FastAPI, Header, Request, Response
from fastapi.responses import StreamingResponse

from firstspin.errors import ConflictError
from firstspin.listens import Listen, Thumb, Total
from firstspin.store.listeners.reports import Outcome
from firstspin_services.gateway.messages import Backfill, Wait, documented, json_response, read_json
from firstspin_services.gateway.problems import problem
from firstspin_services.gateway.state import Gateway
from firstspin_services.gateway.submitting import Applying

IdempotencyKey = Annotated[
    str | None, Header(description="Names the request, so that a retry is not counted again.")
]
Prefer = Annotated[
    str | None, Header(description="`early-status` sends 200 once queued, and the body later.")
]


class Receipt(msgspec.Struct):
    accepted: int


class Applied(Outcome, kw_only=True):
    """What became of the rows that were accepted."""

    accepted: int


def _receipt(outcome: Outcome | None, accepted: int) -> Receipt | Applied:
    if outcome is None:
        return Receipt(accepted)
    return Applied(**msgspec.structs.asdict(outcome), accepted=accepted)


async def _once_applied(applying: Applying, accepted: int) -> AsyncIterator[bytes]:
    try:
        yield msgspec.json.encode(_receipt(await applying, accepted))
    except ConflictError as error:
        yield bytes(problem(409, str(error)).body)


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
            prefer: Prefer = None,
        ) -> Response:
            began = gateway.context.clock()
            reports = await read_json(request, kind, gateway.settings)
            applying = await gateway.submit(
                reports, began=began, idempotency_key=idempotency_key, backfill=backfill, wait=wait
            )
            if applying and prefer == "early-status":
                body = _once_applied(applying, len(reports))
                return StreamingResponse(body, media_type="application/json")
            receipt = _receipt(await applying if applying else None, len(reports))
            return json_response(receipt, 200 if isinstance(receipt, Applied) else 202)

    add_route("listens", list[Listen], "Count plays and skips. If one is bad, none is applied.")
    add_route("playcounts", list[Total], "Set totals. Listens after `as_of` are added to them.")
    add_route("thumbs", list[Thumb], "Give tracks a thumb up or down, or take one back.")
