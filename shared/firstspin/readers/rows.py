"""Turns cells of text into rows that the gateway accepts."""

import polars as pl

SCHEMA = pl.Schema(
    {
        "user": pl.String,
        "artist": pl.String,
        "artist_id": pl.String,
        "track": pl.String,
        "track_id": pl.String,
        "id": pl.String,
        "time": pl.Float64,
        "plays": pl.Int64,
        "rating": pl.Float64,
        "row": pl.Int64,
    }
)
