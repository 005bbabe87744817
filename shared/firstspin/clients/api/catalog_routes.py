"""The routes of the catalogue: search, entries, and what is withdrawn."""

from collections.abc import Sequence

from firstspin.catalog import CatalogEntry
from firstspin.clients.api import answers
from firstspin.clients.api.calls import Call, json_of, nothing, route
from firstspin.clients.api.user_routes import Row
from firstspin.listens import Text


class CatalogRoutes:
    @route("GET", "/v1/artists")
    def search_artists(self, q: str, *, n: int = 10) -> Call[answers.FoundArtists]:
        """Artists whose name or alias begins like `q`."""
        return Call(json_of(answers.FoundArtists), query={"q": q})

    @route("GET", "/v1/tags")
    def list_tags(self, *, n: int | None = None) -> Call[answers.Tags]:
        """The tags in use, the commonest first."""
        return Call(json_of(answers.Tags))

    @route("POST", "/v1/catalog")
    def update_catalog(self, entries: Sequence[CatalogEntry | Row]) -> Call[answers.Notes]:
        """Add or correct artists and their tracks. A field that is not given stays."""
        return Call(json_of(answers.Notes), json=entries, is_slow=True)

    @route("GET", "/v1/catalog")
    def list_catalog(self, *, n: int = 100, offset: int = 0) -> Call[answers.Entries]:
        """The listed artists, without their tracks."""
        return Call(json_of(answers.Entries))

    @route("GET", "/v1/catalog/{artist}")
    def read_entry(
        self, artist: Text, *, artist_id: Text | None = None
    ) -> Call[answers.StoredEntry]:
        """An artist's entry with all its tracks, and what of it is withdrawn."""
        return Call(json_of(answers.StoredEntry))

    @route("DELETE", "/v1/catalog/{artist}")
    def remove_entry(self, artist: Text, *, artist_id: Text | None = None) -> Call[None]:
        """Take an artist and its tracks off the catalogue."""
        return Call(nothing)

    @route("DELETE", "/v1/catalog/{artist}/tracks/{track}")
    def remove_track(
        self,
        artist: Text,
        track: Text,
        *,
        artist_id: Text | None = None,
        track_id: Text | None = None,
    ) -> Call[None]:
        """Take a track off the catalogue."""
        return Call(nothing)

    @route("PUT", "/v1/withdrawn/{artist}")
    def withdraw_artist(
        self, artist: Text, *, artist_id: Text | None = None
    ) -> Call[answers.Unmatched]:
        """Take an artist out of every answer."""
        return Call(json_of(answers.Unmatched))

    @route("DELETE", "/v1/withdrawn/{artist}")
    def restore_artist(
        self, artist: Text, *, artist_id: Text | None = None
    ) -> Call[answers.Unmatched]:
        """Let a withdrawn artist be served again."""
        return Call(json_of(answers.Unmatched))

    @route("PUT", "/v1/withdrawn/{artist}/tracks/{track}")
    def withdraw_track(
        self,
        artist: Text,
        track: Text,
        *,
        artist_id: Text | None = None,
        track_id: Text | None = None,
    ) -> Call[answers.Unmatched]:
        """Take a track out of every answer."""
        return Call(json_of(answers.Unmatched))

    @route("DELETE", "/v1/withdrawn/{artist}/tracks/{track}")
    def restore_track(
        self,
        artist: Text,
        track: Text,
        *,
        artist_id: Text | None = None,
        track_id: Text | None = None,
    ) -> Call[answers.Unmatched]:
        """Let a withdrawn track be served again."""
        return Call(json_of(answers.Unmatched))
