"""Reads a column of events, so that only plays count as plays and only skips as skips."""

import re
from collections import Counter
from dataclasses import replace

import polars as pl

from firstspin.readers.cells import Table
from firstspin.readers.layouts import MIN_MS_PLAYED, key

PLAYS = {"play", "played", "listen", "listened", "scrobble", "stream", "track", "song", "music"}
ENDS = {"end", "ended", "playend", "complete", "completed", "finish", "finished", "trackdone"}
STARTS = {"start", "started", "playstart", "begin", "nowplaying"}
SKIPS = {"skip", "skipped"}


def word(event: str) -> str:
    """
    >>> word("TRACK_SKIPPED"), word("Play End"), word("song")
    ('skipped', 'playend', 'song')
    """
    return re.sub(r"^(track|song|playback|stream)(?!done|$)|(?<=.)(track|song)$", "", key(event))


def with_events(table: Table) -> Table:
    if "event" not in table.found:
        return table
    seen = Counter(map(word, table.values_of("event")))
    plays = PLAYS | ENDS
    if 0 < sum(seen[each] for each in ENDS) <= seen["play"]:
        plays -= {"play"}  # this log has both the start and the end of a play, and the end counts
    if not plays & seen.keys():
        plays |= STARTS - {"nowplaying"}
    is_skip = _is_among(SKIPS)
    # Other logs have a play when a track starts, and then a skip if it is cut short.
    until_skip = pl.when(is_skip).then("seconds").shift(-1) - pl.col("seconds")
    is_cut_short = until_skip.over("user", "artist", "track").is_between(0, MIN_MS_PLAYED / 1000)
    not_listens = {"another event": ~_is_among(plays | SKIPS)}
    if "track" in table.found and "time" in table.found:
        not_listens["start of a skip"] = _is_among({"play"} | STARTS) & is_cut_short
    table = table.deriving(skipped=pl.when(is_skip).then(pl.lit("yes")).otherwise("skipped"))
    return replace(table, layout=replace(table.layout, not_listens=not_listens))


def _is_among(words: set[str]) -> pl.Expr:
    return pl.col("event").map_batches(
        lambda events: events.is_in([e for e in events.unique() if e and word(e) in words]),
        pl.Boolean,
        is_elementwise=True,
    )
