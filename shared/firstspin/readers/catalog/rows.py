"""The rows that a catalogue is read into, whatever it was read from."""

from dataclasses import dataclass, field

import polars as pl

# An artist may have several rows. A list may be empty; any other cell but `artist` may be null.
SCHEMA = pl.Schema(
    {
        "artist": pl.String(),
        "artist_id": pl.String(),
        "aliases": pl.List(pl.String),
        "city": pl.String(),
        "tags": pl.List(pl.String),
        "playable": pl.Boolean(),
        "track": pl.String(),
        "track_id": pl.String(),
        "album": pl.String(),
        "duration": pl.Float64(),  # seconds
        "explicit": pl.Boolean(),
        "featured": pl.List(pl.String),
        "uri": pl.String(),
        "track_playable": pl.Boolean(),
        "show_time": pl.String(),  # ISO 8601, with a clock and an offset only if the file has them
        "venue": pl.String(),
        "show_city": pl.String(),
    }
)


@dataclass(frozen=True)
class CatalogRows:
    rows: pl.DataFrame
    ignored_columns: list[str] = field(default_factory=list)
    skipped: dict[str, list[str]] = field(default_factory=dict)  # reason -> files or names
