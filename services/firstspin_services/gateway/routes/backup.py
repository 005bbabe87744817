"""All state, out and in."""

from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse

from firstspin.errors import UnavailableError
from firstspin.store.backup import export, restore
from firstspin_services.gateway.messages import documented
from firstspin_services.gateway.state import Gateway

MEDIA_TYPE = "application/octet-stream"
EXPORT = {MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    database = gateway.context.database

    @app.get("/v1/export", **documented(ok=EXPORT))
    async def export_state() -> Response:
        """All state, while traffic goes on. `firstspin export` compresses it into a file."""
        await database.check_not_importing()
        # In embedded mode, listens that were accepted and not yet applied exist nowhere else.
        if not (gateway.settings.kafka_brokers or await gateway.drain()):
            raise UnavailableError("Accepted listens are still waiting to be applied.")
        return StreamingResponse(await export(database), media_type=MEDIA_TYPE)

    @app.post("/v1/import", **documented(EXPORT, no_content=None))
    async def import_state(request: Request, response: Response) -> None:
        """Fill an empty system from an export. Other requests get 503 until it is done.

        After an export of an earlier format, the header `Advice` may say what is left to do.
        """
        upgraded = await restore(database, request.stream())
        if upgraded and (advice := upgraded.advice()):
            response.headers["Advice"] = advice
