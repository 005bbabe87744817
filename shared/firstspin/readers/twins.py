"""Finds a play that one input reports twice at different times, and gives both the same time.

They are then ordinary duplicates, and count once. It happens when two scrobblers watch one player
(an echo), and when a person's folder holds the exports of two services.
"""

import numpy as np
import polars as pl

ECHO_SECONDS = 30  # no play is shorter, so a track cannot really be played twice in less
MOST_SCROBBLERS = 3  # a longer run is plays that were entered in bulk
SERVICES_DIFFER_BY = 60  # seconds; Spotify's times are whole minutes

_HAS_MOMENT = pl.col("time").is_not_null() & ~pl.col("is_vague") & pl.col("id").is_null()
_IS_PLAY = (
    _HAS_MOMENT & pl.col("track").is_not_null() & pl.col("plays").is_null() & ~pl.col("skipped")
)
_MUSIC = pl.struct(pl.col("artist", "track").str.to_lowercase()).hash().alias("music")


def without_echoes(frame: pl.DataFrame) -> pl.DataFrame:
    """Gives plays of one track that are seconds apart the time of the first.

    Rows with a length are left alone: they come from the player itself, which reports a play once.
    """
    if not frame["track"].count() or not frame["time"].count() or frame["ms_played"].count():
        return frame
    # Comparing names is slow. So user and time are packed into one number, and sorting those
    # finds the few rows that are close enough to another to be an echo.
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


class KnownPlays:
    """One person's plays from some services, to be recognised in another service's export."""

    def __init__(self, plays: pl.DataFrame | None = None) -> None:
        none = pl.DataFrame(schema={"music": pl.UInt64, "first_time": pl.Float64})
        self._plays = none if plays is None else plays.sort("first_time")

    def including(self, frame: pl.DataFrame) -> "KnownPlays":
        plays = self.matched(frame).filter(_IS_PLAY).select(_MUSIC, first_time="time")
        return KnownPlays(pl.concat([self._plays, plays]))

    def matched(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame, in which each play that is already known has the known time.

        A row's time may be when the play ended, so its time less its length is tried first.
        """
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
                tolerance=SERVICES_DIFFER_BY,
                check_sortedness=False,
            )
            .drop_nulls("first_time")
            .sort("preference")
            .unique("place", keep="first", maintain_order=True)
            .unique(["music", "first_time"], keep="first")
            .select("place", time="first_time")
        )
        # The system would subtract the length from the new time too, and might match another play.
        lengths = frame["ms_played"].clone().scatter(twins["place"], None)
        return _with_times(frame, twins).with_columns(lengths)


def _with_times(frame: pl.DataFrame, times: pl.DataFrame) -> pl.DataFrame:
    if times.is_empty():
        return frame
    return frame.with_columns(frame["time"].clone().scatter(times["place"], times["time"]))
