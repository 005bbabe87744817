"""What the running system would hold after an import, worked out without one."""

from typing import Literal

import polars as pl

from firstspin.preferences import identity
from firstspin.readers.history import History
from firstspin.readers.rows import SCHEMA


class _Numbering:
    """Numbers artists or tracks by identity, and keeps the spelling that was seen first."""

    def __init__(self, column: str) -> None:
        self._columns = [column, f"{column}_id"]
        self._numbers: dict[str, int] = {}
        self.names: list[str | None] = []

    def numbers(self, batch: pl.DataFrame) -> pl.Series:
        pairs = batch.select(self._columns)
        distinct = pairs.unique(maintain_order=True)
        numbers = pl.Series([self._number(*pair) for pair in distinct.iter_rows()], dtype=pl.UInt32)
        numbered = distinct.with_columns(number=numbers)
        return pairs.join(numbered, self._columns, nulls_equal=True, maintain_order="left")[
            "number"
        ]

    def _number(self, name: str | None, operator_id: str | None) -> int:
        number = self._numbers.setdefault(identity(name or "", operator_id), len(self.names))
        if number == len(self.names):
            self.names.append(name or operator_id)
        return number


def playcounts(history: History, by: Literal["artist", "track"] = "artist") -> pl.DataFrame:
    """Columns user, artist, track (if `by` is "track"), plays and rating, in the order first seen.

    A listen counts once. Totals add up, and cover the listens up to their time. The rating is the
    mean of those given.
    """
    artists, tracks = _Numbering("artist"), _Numbering("track")
    rows = pl.concat(
        batch.select(
            pl.col("user").cast(pl.Categorical),
            "id",
            "time",
            "plays",
            "rating",
            "row",
            artist=artists.numbers(batch),
            track=tracks.numbers(batch),
        )
        for batch in (SCHEMA.to_frame(), *history.batches())
    )
    keys = ["user", "artist", "track"] if by == "track" else ["user", "artist"]
    time, plays = pl.col("time"), pl.col("plays")
    is_first = (
        pl.when(pl.col("id").is_not_null())
        .then(pl.struct("user", "id").is_first_distinct())
        .otherwise(
            time.is_null() | pl.struct("user", "time", "artist", "track").is_first_distinct()
        )
    )
    as_of = pl.when(plays.is_not_null()).then(time.fill_null(float("inf"))).max().over(keys)
    is_later = (time.fill_null(float("inf")) > as_of).fill_null(True)
    counts = (
        rows.filter(plays.is_not_null() | is_first)
        .with_columns(plays.fill_null(is_later.cast(pl.Int64)))
        .group_by(keys, maintain_order=True)
        .agg(plays.sum(), pl.col("rating").mean())
        .with_columns(pl.col("user").cast(pl.String))
    )
    for column, numbering in (("artist", artists), ("track", tracks))[: len(keys) - 1]:
        names = pl.Series(column, numbering.names, pl.String)
        counts = counts.with_columns(names.gather(counts[column]))
    return counts.drop_nulls(keys)
