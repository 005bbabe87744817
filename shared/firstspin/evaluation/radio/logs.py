"""A recorded history as each listener's log, with artists and tracks by number."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from firstspin.arrays import Numbers
from firstspin.errors import InputError
from firstspin.evaluation.replay.log import IS_TIMED_LISTEN
from firstspin.listen_log import ROW, UNKNOWN_SECONDS, How, Log
from firstspin.names import artist_key, lead_artist, title_key
from firstspin.readers import History

_HAS_TRACK = pl.col("track").is_not_null() | pl.col("track_id").is_not_null()
_NAMES = ("user", "artist", "artist_id", "track", "track_id")


@dataclass(frozen=True, eq=False)
class Logs:
    users: list[str]  # sorted
    logs: list[Log]  # of each user
    artist_of: Numbers  # (tracks,)
    left_out: int = 0  # rows that are totals, or have no time or no track

    @classmethod
    def read(cls, history: History) -> Self:
        """Names are matched as the running system matches them, and a listen counts once."""
        kept, left_out = [], 0
        for batch in history.batches(skips=True):
            rows = batch.filter(IS_TIMED_LISTEN & _HAS_TRACK)
            kept.append(rows.select(pl.col(_NAMES).cast(pl.Categorical), "time", "skipped"))
            left_out += len(batch) - len(rows)
        if not sum(map(len, kept)):
            raise InputError("This needs listens that have a time and a track, and there are none.")
        frame = _numbered(pl.concat(kept), ["artist", "artist_id"], _artist_identity)
        frame = _numbered(frame, ["track", "artist", "track_id"], _track_identity)
        order = ["user", "time", "track", "skipped"]  # so the file's order makes no difference
        frame = frame.with_columns(pl.col("user").cast(pl.String)).unique(order).sort(order)

        rows_of_all = np.zeros(len(frame), ROW)
        for field in "time", "artist", "track":
            rows_of_all[field] = frame[field].to_numpy()
        rows_of_all["how"] = frame["skipped"].to_numpy() * int(How.SKIPPED)
        rows_of_all["seconds"] = UNKNOWN_SECONDS
        artist_of = np.zeros(rows_of_all["track"].max() + 1, np.int32)
        artist_of[rows_of_all["track"]] = rows_of_all["artist"]
        users = frame["user"].rle().struct.unnest()
        logs = np.split(rows_of_all, np.cumsum(users["len"].to_numpy())[:-1])
        return cls(users["value"].to_list(), logs, artist_of, left_out)

    @property
    def artists(self) -> int:
        return int(self.artist_of.max()) + 1


def _artist_identity(name: str, operator_id: str | None) -> str:
    return f"#{operator_id}" if operator_id else f"={artist_key(lead_artist(name) or name)}"


def _track_identity(title: str, artist: int, operator_id: str | None) -> str:
    return f"{artist}#{operator_id}" if operator_id else f"{artist}={title_key(title)}"


def _numbered(
    frame: pl.DataFrame, columns: list[str], identity: Callable[..., str]
) -> pl.DataFrame:
    """The frame with a number for the first of these columns, equal where the identity is."""
    spellings = frame.select(columns).unique()
    identities = pl.Series([identity(*row) for row in spellings.iter_rows()])
    spellings = spellings.with_columns(number=identities.rank("dense").cast(pl.Int32) - 1)
    joined = frame.join(spellings, columns, nulls_equal=True)
    return joined.with_columns(pl.col("number").alias(columns[0])).drop("number")
