"""Joins a catalogue to a table of playcounts, by artist."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from firstspin.arrays import Numbers, Ragged, numbers
from firstspin.models.interactions import Interactions, Vocabulary
from firstspin.names import artist_key, lead_artist
from firstspin.preferences import fold


def with_tags(table: Interactions, catalog: pl.DataFrame) -> Interactions:
    """The table, in which each item has its artist's tags."""
    rows: list[list[str]] = [[] for _ in range(table.shape[1])]
    for items, tags in zip(_items_of_rows(table, catalog), catalog["tags"].to_list(), strict=True):
        for item in items:
            rows[item] += map(fold, tags)
    vocabulary = Vocabulary(tag for row in rows for tag in row)
    return replace(table, tags=Ragged.of(map(vocabulary.numbers, rows)))


def local_items(table: Interactions, catalog: pl.DataFrame) -> dict[str, Numbers]:
    """For each city, spelled as first seen, the items of artists from it or with a show in it."""
    spellings: dict[str, str] = {}
    local: dict[str, list[int]] = defaultdict(list)
    places = catalog["city", "show_city"].rows()
    for items, cities in zip(_items_of_rows(table, catalog), places, strict=True):
        for city in filter(None, cities):
            local[spellings.setdefault(fold(city), city)] += items
    return {city: np.unique(numbers(items)) for city, items in local.items()}


def with_rated_likes(table: Interactions) -> Interactions:
    """For a file of ratings alone: an item rated at or above the mean rating is liked."""
    assert table.ratings is not None
    liked = table.ratings.copy()
    liked.data = (liked.data >= liked.data.mean(dtype=np.float64)).astype(np.float32)
    return replace(
        table, plays=table.plays.maximum(liked.astype(np.int32) * (table.like_after + 1))
    )


def _items_of_rows(table: Interactions, catalog: pl.DataFrame) -> Iterable[list[int]]:
    """For each row of the catalogue, the table's items by that artist.

    The artist's id is tried too, because a history that has no names calls artists by their ids.
    """
    items = defaultdict(list)
    for item, name in enumerate(table.items or ()):
        items[artist_key(name.partition("\t")[0])].append(item)
    for name, artist_id in catalog["artist", "artist_id"].rows():
        spellings = (f"{name} [{artist_id}]", name, lead_artist(name) or name, artist_id or name)
        yield next(filter(None, (items.get(artist_key(each)) for each in spellings)), [])
