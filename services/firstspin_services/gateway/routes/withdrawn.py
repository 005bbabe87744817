"""Artists and tracks that must not be served, whatever the catalogue says."""

from fastapi import FastAPI, Response

from firstspin.catalog import ArtistRef, CatalogTrack
from firstspin_services.gateway.messages import documented
from firstspin_services.gateway.state import Gateway
from firstspin_services.gateway.unmatched import Unmatched, answer_unmatched

ARTIST = "/v1/withdrawn/{artist:name}"
TRACK = f"{ARTIST}/tracks/{{track:name}}"


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    catalogs, longest = gateway.serving.catalogs, gateway.settings.max_name_length
    answers = documented(no_content=None, ok=Unmatched)

    @app.put(ARTIST, **answers)
    async def withdraw_artist(artist: str, artist_id: str | None = None) -> Response:
        """Take an artist out of every answer at once. Loading a catalogue does not undo it."""
        ref = ArtistRef(artist, artist_id).check(longest)
        await catalogs.set_withdrawn(ref, True)
        return answer_unmatched(await catalogs.artists.unmatched([ref]))

    @app.delete(ARTIST, **answers)
    async def restore_artist(artist: str, artist_id: str | None = None) -> Response:
        """Let a withdrawn artist be served again."""
        ref = ArtistRef(artist, artist_id).check(longest)
        if not await catalogs.artists.knows(ref):
            return answer_unmatched([ref])
        await catalogs.set_withdrawn(ref, False)
        return answer_unmatched([])

    @app.put(TRACK, **answers)
    async def withdraw_track(
        artist: str, track: str, artist_id: str | None = None, track_id: str | None = None
    ) -> Response:
        """Take a track out of every answer: the one of this id, or all of this title."""
        ref, titled = ArtistRef(artist, artist_id).check(longest), CatalogTrack(track, track_id)
        titled.check(longest)
        await catalogs.withdraw_track(ref, titled)
        are_known = [
            await catalogs.tracks.is_known(t) for t in await catalogs.find_tracks(ref, titled)
        ]
        return answer_unmatched([] if any(are_known) else [ref], track)

    @app.delete(TRACK, **answers)
    async def restore_track(
        artist: str, track: str, artist_id: str | None = None, track_id: str | None = None
    ) -> Response:
        """Let a withdrawn track be served again."""
        ref = ArtistRef(artist, artist_id).check(longest)
        if not (tracks := await catalogs.find_tracks(ref, CatalogTrack(track, track_id))):
            return answer_unmatched([ref], track)
        await catalogs.restore_tracks(tracks)
        return answer_unmatched([])
