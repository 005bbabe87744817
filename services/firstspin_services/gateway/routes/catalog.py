"""The operator's catalogue."""

from fastapi import FastAPI, Request

from firstspin.catalog import ArtistRef, CatalogEntry
from firstspin.listens import named_by_position
from firstspin_services.gateway.messages import documented, read_json
from firstspin_services.gateway.state import Gateway

WITHDRAWN = "/v1/withdrawn/{artist:name}"


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    catalogs, settings = gateway.serving.catalogs, gateway.settings

    @app.post("/v1/catalog", **documented(list[CatalogEntry], no_content=None))
    async def update_catalog(request: Request) -> None:
        """Add or update artists' cities, tags, tracks and shows. It takes effect at once."""
        entries = await read_json(request, list[CatalogEntry], settings)
        for position, entry in enumerate(entries):
            with named_by_position(position):
                entry.check(settings.max_name_length)
        await catalogs.update(entries)

    @app.put(WITHDRAWN, **documented(no_content=None))
    async def withdraw_artist(artist: str, artist_id: str | None = None) -> None:
        """Take an artist out of every answer at once. Loading a catalogue does not undo it."""
        ref = ArtistRef(artist, artist_id).check(settings.max_name_length)
        await catalogs.set_withdrawn(ref, True)

    @app.delete(WITHDRAWN, **documented(no_content=None))
    async def restore_artist(artist: str, artist_id: str | None = None) -> None:
        """Let a withdrawn artist be served again."""
        ref = ArtistRef(artist, artist_id).check(settings.max_name_length)
        if await gateway.serving.listeners.artist_names.knows(ref):
            await catalogs.set_withdrawn(ref, False)
