"""The operator's catalogue."""

import asyncio
from typing import Annotated

import msgspec
from fastapi import FastAPI, HTTPException, Query, Request, Response

from firstspin.catalog import ArtistRef, CatalogEntry, CatalogTrack
from firstspin.listens import named_by_position
from firstspin.store.listeners.renumbering import Renumbering
from firstspin.tracks import TrackFlag
from firstspin_services.gateway.messages import Count, documented, json_response, read_json
from firstspin_services.gateway.state import Gateway

ENTRY = "/v1/catalog/{artist:name}"
STILL_JOINING = "Histories that were kept under two names are still being joined."

Offset = Annotated[int, Query(ge=0)]


class Notes(msgspec.Struct):
    """What was not done as asked, or not yet. All else has taken effect."""

    notes: list[str]


class Entries(msgspec.Struct):
    total: int
    items: list[CatalogEntry]


class StoredEntry(CatalogEntry, kw_only=True):
    withdrawn: bool
    withdrawn_tracks: list[CatalogTrack]


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    catalogs, settings = gateway.serving.catalogs, gateway.settings
    renumbering = Renumbering(gateway.context.database)
    joining: set[asyncio.Task[None]] = set()

    async def joined_in_time() -> bool:
        """The work goes on after the answer, and a request that comes meanwhile does not wait."""
        if joining:
            return False
        joining.add(task := asyncio.create_task(renumbering.finish_all()))
        task.add_done_callback(joining.discard)
        return await gateway.in_time(asyncio.shield(task))

    @app.post("/v1/catalog", **documented(list[CatalogEntry], no_content=None, ok=Notes))
    async def update_catalog(request: Request) -> Response:
        """Add or correct artists and their tracks. It takes effect at once."""
        entries = await read_json(request, list[CatalogEntry], settings)
        for position, entry in enumerate(entries):
            with named_by_position(position):
                entry.check(settings.max_name_length)
        notes, has_joins = await catalogs.update(entries)
        if has_joins and not await joined_in_time():
            notes.append(STILL_JOINING)
        return json_response(Notes(notes)) if notes else Response(status_code=204)

    @app.get("/v1/catalog", **documented(ok=Entries))
    async def list_catalog(n: Count = 100, offset: Offset = 0) -> Response:
        """The listed artists, without their tracks, in the order in which they became known."""
        listed = sorted((await catalogs.current()).listed)
        return json_response(Entries(len(listed), await catalogs.entries(listed[offset:][:n])))

    @app.get(ENTRY, **documented(ok=StoredEntry))
    async def read_entry(artist: str, artist_id: str | None = None) -> Response:
        """An artist's entry with all its tracks, and what of it is withdrawn."""
        number = await catalogs.artists.number_of(ArtistRef(artist, artist_id))
        catalog = await catalogs.current()
        if number is None or not (number in catalog.listed or catalog.withdrawn.get(number)):
            raise HTTPException(404, "The catalogue does not list this artist.")
        [entry] = await catalogs.entries([number])
        entry.tracks = [*await catalogs.described_tracks(number, TrackFlag.LISTED)]
        return json_response(
            StoredEntry(
                **msgspec.structs.asdict(entry),
                withdrawn=catalog.withdrawn.get(number, False),
                withdrawn_tracks=await catalogs.described_tracks(number, TrackFlag.WITHDRAWN),
            )
        )

    @app.delete(ENTRY, **documented(no_content=None))
    async def remove_entry(artist: str, artist_id: str | None = None) -> None:
        """Take an artist and its tracks off the catalogue. Listeners keep their history."""
        number = await catalogs.artists.number_of(ArtistRef(artist, artist_id))
        if number is None or number not in (await catalogs.current()).listed:
            raise HTTPException(404, "The catalogue does not list this artist.")
        await catalogs.remove_artist(number)

    @app.delete(f"{ENTRY}/tracks/{{track:name}}", **documented(no_content=None))
    async def remove_track(
        artist: str, track: str, artist_id: str | None = None, track_id: str | None = None
    ) -> None:
        """Take a track off the catalogue: the one of this id, or all of this title."""
        ref, titled = ArtistRef(artist, artist_id), CatalogTrack(track, track_id)
        if not (tracks := await catalogs.find_tracks(ref, titled, TrackFlag.LISTED)):
            raise HTTPException(404, "The catalogue does not list this track.")
        await catalogs.remove_tracks(tracks)
