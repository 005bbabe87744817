"""From a catalogue's rows to the entries that the gateway takes, and from there to the gateway."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec
import polars as pl

from firstspin.catalog import CatalogEntry, CatalogTrack, Show
from firstspin.catalog.entries import in_batches
from firstspin.clients.gateway import Client
from firstspin.errors import TooLargeError
from firstspin.names import artist_key, title_key

_TRACK_FIELDS = {
    **{field: field for field in ("album", "duration", "explicit", "featured", "uri")},
    "track_playable": "playable",
}


def catalog_entries(rows: pl.DataFrame) -> list[CatalogEntry]:
    """One entry an artist, however many rows they have. An empty cell changes nothing."""
    entries: dict[tuple[str | None, str], CatalogEntry] = {}
    tracks: dict[tuple[object, ...], CatalogTrack] = {}
    for row in rows.iter_rows(named=True):
        artist = row["artist_id"], "" if row["artist_id"] else artist_key(row["artist"])
        if (entry := entries.get(artist)) is None:
            entry = entries[artist] = CatalogEntry(row["artist"], row["artist_id"])
        _describe_artist(entry, row)
        if row["track"]:
            known_as = *artist, row["track_id"], row["track_id"] or title_key(row["track"])
            if (track := tracks.get(known_as)) is None:
                track = tracks[known_as] = CatalogTrack(row["track"], row["track_id"])
                entry.tracks = entry.tracks or []
                entry.tracks.append(track)
            for column, field in _TRACK_FIELDS.items():
                if row[column] not in (None, []):
                    setattr(track, field, row[column])
    return list(entries.values())


def _describe_artist(entry: CatalogEntry, row: dict[str, Any]) -> None:
    if row["city"]:
        entry.city = row["city"]
    if row["playable"] is not None:
        entry.playable = row["playable"]
    if row["tags"]:
        entry.tags = list(dict.fromkeys([*(entry.tags or ()), *row["tags"]]))
    if row["aliases"]:
        entry.aliases = list(dict.fromkeys([*(entry.aliases or ()), *row["aliases"]]))
    if row["show_time"]:
        show = Show(row["show_time"], row["show_city"], row["venue"])
        if show not in (entry.shows or ()):
            entry.shows = [*(entry.shows or ()), show]


def send_catalog(
    client: Client, entries: Iterable[CatalogEntry], advance: Callable[[int], object]
) -> list[str]:
    """Returns what the gateway had to say. `advance` is told how many tracks were sent."""
    notes = []
    for batch in in_batches(entries):
        notes += _send(client, batch)
        advance(sum(len(entry.tracks or ()) for entry in batch))
    return list(dict.fromkeys(notes))


def _send(client: Client, entries: list[CatalogEntry]) -> list[str]:
    try:
        answer = client.call("POST", "/v1/catalog", content=msgspec.json.encode(entries))
    except TooLargeError:
        if not (half := len(entries) // 2):
            raise
        return _send(client, entries[:half]) + _send(client, entries[half:])
    return list(answer["notes"]) if answer else []
