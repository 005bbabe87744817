"""Finds one play that an input reports twice, at different times, and gives both the same time.

From there on they are plain duplicates. The running system does as much between two inputs.
"""

import numpy as np
import polars as pl

ECHO_SECONDS = 30  # no play is shorter
MOST_SCROBBLERS = 3  # a longer run is plays that were entered in bulk
SOURCES_DIFFER_BY = 60  # seconds; Spotify's times are whole minutes

_HAS_MOMENT = pl.col("time").is_not_null() & ~pl.col("is_vague") & pl.col("id").is_null()
_IS_PLAY = (
    _HAS_MOMENT & pl.col("track").is_not_null() & pl.col("plays").is_null() & ~pl.col("skipped")
)
_MUSIC = pl.struct(pl.col("artist", "track").str.to_lowercase()).hash().alias("music")


def without_echoes(frame: pl.DataFrame) -> pl.DataFrame:
    """Two scrobblers send one play seconds apart. Rows with a length come from one player."""
    if not frame["track"].count() or not frame["time"].count() or frame["ms_played"].count():
        return frame
    # One sort of plain numbers finds the few rows that are close to another of their user.
    seconds = frame["time"].fill_null(0).to_numpy().astype(np.uint64)
    moments = (frame["user"].hash().to_numpy() << np.uint64(32)) + seconds
    ordered = np.sort(moments)
    is_close = np.diff(ordered) <= ECHO_SECONDS
    close = np.concatenate([ordered[:-1][is_close], ordered[1:][is_close]])
    places = pl.Series(moments).is_in(pl.Series(close).implode()).arg_true()
    time = pl.col("time")
    is_first = (time.diff().over("user", "music") >= ECHO_SECONDS).fill_null(True)
    echoes = (
        frame[places]
        .lazy()
        .with_columns(_MUSIC, place=places)
        .filter(_IS_PLAY)
        .sort("user", "music", "time")
        .with_columns(run=is_first.cum_sum())
        .filter(pl.len().over("run").is_between(2, MOST_SCROBBLERS))
        .select("place", time.min().over("run"))
        .collect()
    )
    return _with_times(frame, echoes)


class OtherSources:
    """One person's plays as some of their services report them, to find them in the others."""

    def __init__(self, plays: pl.DataFrame | None = None) -> None:
        none = pl.DataFrame(schema={"music": pl.UInt64, "first_time": pl.Float64})
        self._plays = none if plays is None else plays.sort("first_time")

    def including(self, frame: pl.DataFrame) -> "OtherSources":
        plays = self.matched(frame).filter(_IS_PLAY).select(_MUSIC, first_time="time")
        return OtherSources(pl.concat([self._plays, plays]))

    def matched(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A service that gives a play's length may give the time at which it ended."""
        plays = frame.with_row_index("place").filter(_IS_PLAY)
        moments = pl.concat(
            plays.select("place", _MUSIC, moment=pl.col("time") - length / 1000).drop_nulls()
            for length in (pl.col("ms_played"), pl.lit(0))
        )
        twins = (
            moments.with_row_index("preference")
            .sort("moment")
            .join_asof(
                self._plays,
                left_on="moment",
                right_on="first_time",
                by="music",
                strategy="nearest",
                tolerance=SOURCES_DIFFER_BY,
                check_sortedness=False,
            )
            .drop_nulls("first_time")
            .sort("preference")
            .unique("place", keep="first", maintain_order=True)
            .unique(["music", "first_time"], keep="first")
            .select("place", time="first_time")
        )
        # With its length, a row that now has the time of its start would pass for another play.
        lengths = frame["ms_played"].clone().scatter(twins["place"], None)
        return _with_times(frame, twins).with_columns(lengths)


def _with_times(frame: pl.DataFrame, times: pl.DataFrame) -> pl.DataFrame:
    if times.is_empty():
        return frame
    return frame.with_columns(frame["time"].clone().scatter(times["place"], times["time"]))
