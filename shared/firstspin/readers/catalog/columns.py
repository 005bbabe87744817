"""Which column of a catalogue's table holds what."""

from pathlib import Path

import polars as pl

from firstspin.errors import InputError
from firstspin.readers.layouts import Layout
from firstspin.readers.options import ReadOptions
from firstspin.readers.tables import every_column

_PLAIN = {
    "artist": "artist artist_name artists artist_names track_artist artname band performer "
    "album_artist name",
    "artist_id": "artist_id",
    "aliases": "aliases alias aka also_known_as",
    "city": "city artist_city home_city hometown town origin",
    "tags": "tags tag genres genre artist_genres",
    "playable": "playable is_playable available streamable",
    "track": "track_name track_title song_name song_title title track song traname recording_name",
    "track_id": "track_id song_id",
    "album": "album album_name album_title release_name",
    "duration": "duration duration_ms duration_s duration_sec duration_seconds track_duration "
    "track_duration_ms length length_ms track_length total_time seconds milliseconds",
    "explicit": "explicit is_explicit",
    "featured": "featured featured_artists featuring feat guests",
    "uri": "uri track_uri url track_url stream_url path file_path file filename",
    "track_playable": "track_playable",
    "show_day": "show_date event_date",
    "show_time": "show_time show_at starts_at event_time",
    "venue": "venue show_venue venue_name",
    "show_city": "show_city venue_city event_city",
}
FIELDS = tuple(_PLAIN)
OF_A_TRACK = ("track_id", "album", "duration", "explicit", "featured", "uri", "track_playable")
_OF_A_SHOW = {"show_day", "show_time", "venue", "show_city"}
_FILE_OR_URL = r"^(\w+://|/|[A-Za-z]:\\)|\.(?i:mp3|m4a|flac|ogg|opus|wav|aiff?|wma)$"


class Columns:
    """A table's text, and the heading that each field was found under."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        if unknown := options.columns.keys() - set(FIELDS):
            raise InputError(f"A catalogue has no field {min(unknown)}: only {', '.join(FIELDS)}.")
        known = {f: [options.columns.get(f, f), *each.split()] for f, each in _PLAIN.items()}
        self._headings, self._text = every_column(path, known, ["artist"], options)
        self._places: dict[str, int] = {}
        for field, column in options.columns.items():
            if not self._take(field, column):
                raise InputError(f"{path} has no column {column!r}.")
        for field, headings in _PLAIN.items():
            self._take(field, *headings.split())
        self._take_ambiguous()
        if "track" not in self._places:  # then a URL or a length is not a track's
            self._places = {f: place for f, place in self._places.items() if f not in OF_A_TRACK}

    def __contains__(self, field: str) -> bool:
        return field in self._places

    def heading(self, field: str) -> str:
        return self._headings[self._places[field]] if field in self else field

    def cells(self) -> pl.DataFrame:
        """A text column for each field, which is null if the table lacks it."""
        found = {field: pl.nth(place) for field, place in self._places.items()}
        return self._text.select(**(dict.fromkeys(FIELDS, pl.lit(None, pl.String)) | found))

    def ignored(self) -> list[str]:
        return [
            heading or f"column {place + 1}"
            for place, heading in enumerate(self._headings)
            if place not in self._places.values() and self._text[:, place].count()
        ]

    def _take_ambiguous(self) -> None:
        """These headings mean one thing in a list of tracks, and another in a list of shows."""
        if "album" in self or "duration" in self:
            self._take("track", "name")
        location = self._free_place("location")
        if location is not None:
            is_file = self._text[:, location].str.contains(_FILE_OR_URL).any()
            self._take("uri" if is_file else "city", "location")
        if "track" not in self or _OF_A_SHOW & self._places.keys():
            self._take("show_day", "date")
            if "show_day" in self:
                self._take("show_time", "time", "start_time")
        else:
            self._take("duration", "time")

    def _take(self, field: str, *headings: str) -> bool:
        if field not in self and (place := self._free_place(*headings)) is not None:
            self._places[field] = place
        return field in self

    def _free_place(self, *headings: str) -> int | None:
        taken = self._places.values()
        free = ["" if place in taken else each for place, each in enumerate(self._headings)]
        return Layout("column", {"column": headings}).find(free).get("column")
