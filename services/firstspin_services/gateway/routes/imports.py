"""The records by which `replay` knows the rows that it has sent before."""

from typing import Annotated

import msgspec
from fastapi import FastAPI, Path, Request, Response

from firstspin.clients.imports.records import ImportRecord, KnownImports
from firstspin.errors import InputError
from firstspin.store.imports import Imports
from firstspin_services.gateway.messages import documented, json_response, read_json
from firstspin_services.gateway.state import Gateway


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    store = Imports(gateway.context.database)

    @app.get("/v1/imports", **documented(ok=KnownImports))
    async def imports() -> Response:
        """For `replay`: digests of the untimed rows of each file that it has sent."""
        records = {
            digest: msgspec.msgpack.decode(record, type=ImportRecord)
            for digest, record in (await store.records()).items()
        }
        return json_response(KnownImports(records, await store.of_format_1()))

    @app.put("/v1/imports/{digest}", **documented(ImportRecord, no_content=None))
    async def record_import(
        digest: Annotated[str, Path(pattern="^[0-9a-f]{32}$")], request: Request
    ) -> None:
        """For `replay`: keep the record of an import."""
        record = await read_json(request, ImportRecord, gateway.settings)
        if any(len(file.users) % 8 or len(file.samples) % 8 for file in record.files):
            raise InputError("`users` and `samples` are made of digests of 8 bytes.")
        await store.keep(digest, msgspec.msgpack.encode(record))
