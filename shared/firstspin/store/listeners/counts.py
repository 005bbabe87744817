"""The rules by which listens and totals become playcounts.

A count is the artist's latest total, plus the plays after it. A skip is never a play.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.arrays import Numbers
from firstspin.listen_log import How, Log
from firstspin.store.listeners.records import COUNTS, RECOUNTS, TOTALS, Record

COUNT = np.dtype([("artist", "<i4"), ("plays", "<i4"), ("by_radio", "<u2")])
# `until` is the last second that the total covers, and `snapshot` tells whose rows add up.
TOTAL = np.dtype([("artist", "<i4"), ("until", "<u4"), ("snapshot", "<u4")])

Counts = NDArray[np.void]  # of COUNT, by artist
Totals = NDArray[np.void]  # of TOTAL, by artist

MOST_PLAYS = 2**31 - 1
MOST_RECOUNT_BYTES = 640  # so that a listen writes little, however many artists its user has

_SKIPPED, _BY_RADIO = int(How.SKIPPED), int(How.BY_RADIO)


def counts_of(record: Record) -> Counts:
    counts = np.frombuffer(record[COUNTS], COUNT)
    if recounts := record[RECOUNTS]:
        return _overlay(counts, np.frombuffer(recounts, COUNT), False)
    return counts


def columns_of(record: Record, like_after: int) -> tuple[Numbers, Numbers, Numbers, Numbers]:
    """The artists played, their plays, the liked, and the radio's plays if there are any."""
    counts, recounts = np.frombuffer(record[COUNTS], COUNT), np.frombuffer(record[RECOUNTS], COUNT)
    return _columns(counts, recounts, like_after)


def set_counts(record: Record, counts: Counts) -> None:
    record[COUNTS], record[RECOUNTS] = counts[counts["plays"] > 0].tobytes(), b""


def liked_in(counts: Counts, like_after: int) -> Numbers:
    liked: Numbers = counts["artist"][counts["plays"] > like_after]
    return liked


def add_listens(record: Record, rows: Log, is_new: NDArray[np.bool_], plays: Numbers) -> None:
    """Count the new rows. `plays` gets its artist's count after each play, and keeps 0 else."""
    old = record[COUNTS]
    stored = (np.frombuffer(old, COUNT), np.frombuffer(record[RECOUNTS], COUNT))
    most = min(MOST_RECOUNT_BYTES, len(old) // 4) // COUNT.itemsize
    totals = np.frombuffer(record[TOTALS], TOTAL)
    counts, is_whole = _add_listens(*stored, totals, rows, is_new, plays, most)
    if not is_whole:
        record[RECOUNTS] = counts.tobytes()
        return
    record[COUNTS] = counts.tobytes()
    if record[RECOUNTS]:
        record[RECOUNTS] = b""


def plays_after(log: Log, artist: int, second: int) -> int:
    """How many plays of the artist a total of that second leaves out."""
    own = log[log["artist"] == artist]
    return int(np.count_nonzero((own["time"] >= second + 1) & (own["how"] & _SKIPPED == 0)))


@njit(cache=True, nogil=True)
def _columns(
    counts: Counts, recounts: Counts, like_after: int
) -> tuple[Numbers, Numbers, Numbers, Numbers]:
    own = _overlay(counts, recounts, False)
    played, plays = own["artist"].copy(), own["plays"].copy()
    by_radio = own["by_radio"].astype(np.int32)
    return played, plays, played[plays > like_after], by_radio if by_radio.any() else by_radio[:0]


@njit(cache=True, nogil=True)
def _add_listens(
    counts: Counts,
    recounts: Counts,
    totals: Totals,
    rows: Log,
    is_new: NDArray[np.bool_],
    plays: Numbers,
    most_recounts: int,
) -> tuple[Counts, bool]:
    """The new recounts or, if those would be too many, the whole counts and True."""
    artists = np.unique(rows["artist"])
    own = np.zeros(len(artists), counts.dtype)
    for place in range(len(artists)):
        recounted_at, counted_at = _find(recounts, artists[place]), _find(counts, artists[place])
        own[place]["artist"] = artists[place]
        if recounted_at >= 0:
            own[place] = recounts[recounted_at]
        elif counted_at >= 0:
            own[place] = counts[counted_at]
    for index in range(len(rows)):
        row = rows[index]
        total_at = _find(totals, row["artist"])
        is_in_total = total_at >= 0 and row["time"] < totals[total_at]["until"] + 1.0
        if is_new[index] and not (row["how"] & _SKIPPED or is_in_total):
            count = own[_find(own, row["artist"])]
            plays[index] = min(count["plays"] + 1, MOST_PLAYS)
            count["plays"] = plays[index]
            if row["how"] & _BY_RADIO:
                count["by_radio"] = min(count["by_radio"] + 1, 0xFFFF)
    recounted = _overlay(recounts, own, True)
    if len(recounted) <= most_recounts:
        return recounted, False
    return _overlay(counts, recounted, False), True


@njit(cache=True, nogil=True)
def _find(rows: NDArray[np.void], artist: int) -> int:
    """The artist's place in rows that are sorted by artist, or -1."""
    low, high = 0, len(rows)
    while low < high:
        middle = (low + high) // 2
        if rows[middle]["artist"] < artist:
            low = middle + 1
        else:
            high = middle
    return low if low < len(rows) and rows[low]["artist"] == artist else -1


@njit(cache=True, nogil=True)
def _overlay(older: Counts, newer: Counts, keeps_zeros: bool) -> Counts:
    merged, length, old = np.empty(len(older) + len(newer), older.dtype), 0, 0
    for count in newer:
        while old < len(older) and older[old]["artist"] <= count["artist"]:
            if older[old]["artist"] < count["artist"]:
                merged[length] = older[old]
                length += 1
            old += 1
        if keeps_zeros or count["plays"]:
            merged[length] = count
            length += 1
    for rest in range(old, len(older)):
        merged[length] = older[rest]
        length += 1
    return merged[:length]
