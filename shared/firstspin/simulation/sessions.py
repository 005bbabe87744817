"""Sessions of plays and skips, track by track, for a simulated community."""

import numpy as np
import polars as pl

from firstspin.simulation.community import TRACKS_PER_ARTIST, SimulatedCommunity

DAY = 86_400
RUNS_A_SESSION = 7  # a run is one artist's tracks, in the order of their album
RUN_GOES_ON = 0.55
BROWSING = 0.25  # the share of runs by artists whom somebody else plays
SKIPS_OWN, SKIPS_BROWSED = 0.15, 0.7
PLAY_MS, SKIP_MS = 200_000, 8_000


def simulated_sessions(
    community: SimulatedCommunity, listeners: int, days: int, end: float, seed: int = 0
) -> pl.DataFrame:
    """One session a day for each of the first `listeners`, on the `days` before `end`.

    >>> rows = simulated_sessions(SimulatedCommunity.generate(listeners=20), 3, days=2, end=1e9)
    >>> rows.columns, rows["user"].n_unique(), bool(rows["listened_at"].max() < 1e9)
    (['user', 'artist', 'track', 'listened_at', 'ms_played'], 3, True)
    """
    rng, totals = np.random.default_rng(seed), community.totals
    users = community.groups["user"].head(listeners)
    sessions = np.arange(len(users) * days).repeat(RUNS_A_SESSION)

    # A listener's totals are consecutive rows, of which one is drawn by the root of its plays.
    reach = np.r_[0, totals["plays"].sqrt().cum_sum().to_numpy()]
    borders = reach[np.r_[0, totals["user"].rle().struct["len"].cum_sum().to_numpy()]]
    is_browsed = rng.random(len(sessions)) < BROWSING
    owners = np.where(
        is_browsed, rng.integers(len(borders) - 1, size=len(sessions)), sessions // days
    )
    picks = reach.searchsorted(rng.uniform(borders[owners], borders[owners + 1]), "right") - 1
    names = community.catalog["artist"]
    artists = totals["artist"].gather(picks).replace_strict(names, np.arange(len(names))).to_numpy()

    lengths = np.minimum(rng.geometric(1 - RUN_GOES_ON, len(sessions)), TRACKS_PER_ARTIST)
    runs = np.arange(len(sessions)).repeat(lengths)
    places = np.arange(len(runs)) - (lengths.cumsum() - lengths)[runs]
    is_skipped = rng.random(len(runs)) < np.where(is_browsed, SKIPS_BROWSED, SKIPS_OWN)[runs]
    starts = end - DAY * (days - sessions % days) + rng.integers(DAY // 2, size=len(sessions))
    rows: pl.DataFrame = community.tracks[artists[runs] * TRACKS_PER_ARTIST + places].with_columns(
        user=users.gather(sessions[runs] // days),
        session=sessions[runs],
        start=starts[runs].astype(np.int64),
        ms_played=np.where(is_skipped, SKIP_MS, PLAY_MS),
    )
    before = (pl.col("ms_played").cum_sum() - pl.col("ms_played")) // 1000
    listened_at = (pl.col("start").first() + before).over("session")
    return rows.select("user", "artist", "track", listened_at.alias("listened_at"), "ms_played")
