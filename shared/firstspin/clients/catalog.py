"""From a catalogue file's rows to the entries that the gateway takes."""

import polars as pl

from firstspin.catalog import CatalogEntry, Show
from firstspin.preferences import identity


def catalog_entries(rows: pl.DataFrame) -> list[CatalogEntry]:
    """One entry an artist, however many rows they have. An empty cell changes nothing."""
    entries: dict[str, CatalogEntry] = {}
    for row in rows.iter_rows(named=True):
        artist = row["artist"], row["artist_id"]
        entry = entries.setdefault(identity(*artist), CatalogEntry(*artist))
        if row["city"]:
            entry.city = row["city"]
        if row["playable"] is not None:
            entry.playable = row["playable"]
        if row["tags"]:
            entry.tags = list(dict.fromkeys([*(entry.tags or ()), *row["tags"]]))
        if row["track"]:
            entry.tracks = [*(entry.tracks or ()), row["track"]]
        if row["show_time"] is not None:
            show = Show(row["show_time"], row["show_city"], row["venue"])
            if show not in (entry.shows or ()):
                entry.shows = [*(entry.shows or ()), show]
    return list(entries.values())
