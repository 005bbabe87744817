"""The rules by which two reports with times are one listen.

They are one if artist, track and time are the same, and both are plays or both are skips. Plays
of a track from two sources are also one if they are seconds apart, or if one's time is the other's
less its length: some services give the time at which a track ended. A row with an identity of its
own is no part of this; see marks.py.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.listen_log import NO_TRACK, UNKNOWN_SECONDS, How, Log
from firstspin.listens import PLAY_SECONDS

END_TIME_SLACK = 60  # Spotify's end times are whole minutes
LONGEST_TRACK = 3_600
REACH = LONGEST_TRACK + END_TIME_SLACK  # no two rows further apart are one listen

_SKIPPED, _OWN_IDENTITY = int(How.SKIPPED), int(How.OWN_IDENTITY)
_TRACK_NOT_KEPT = int(How.TRACK_NOT_KEPT)


def earliest_twins(rows: Log) -> NDArray[np.float64]:
    """For each row, the earliest time that another row of the same listen could have."""
    length = np.where(rows["seconds"] <= LONGEST_TRACK, rows["seconds"], 0)
    return np.asarray(rows["time"] - length - END_TIME_SLACK, np.float64)


def find_repeats(known: Log, rows: Log, is_new: NDArray[np.bool_]) -> Log:
    """Clear `is_new` for each row that repeats a known or earlier one. Returns the new rows."""
    known.flags.writeable = False  # like a tail, so that one compiled kernel serves
    return _find_repeats(known, rows, is_new)


@njit(cache=True, nogil=True)
def _find_repeats(known: Log, rows: Log, is_new: NDArray[np.bool_]) -> Log:
    near = known[known["time"] >= rows["time"].min() - REACH]
    both = np.concatenate((near, rows))
    counts = np.concatenate((np.ones(len(near), np.bool_), np.zeros(len(rows), np.bool_)))
    # In this order, the rows of one track lie together, by time.
    music = (both["artist"].astype(np.int64) << 32) + both["track"]
    order = np.argsort(both["time"], kind="mergesort")
    order = order[np.argsort(music[order], kind="mergesort")]
    music, times = music[order], both["time"][order]

    for index, row in enumerate(rows):
        if is_new[index] and not row["how"] & _OWN_IDENTITY:
            artist = np.int64(row["artist"]) << 32
            reach = 1 if row["track"] == NO_TRACK else REACH
            for sought, within in ((artist + row["track"], reach), (artist + NO_TRACK, 1)):
                first, last = (
                    np.searchsorted(music, sought),
                    np.searchsorted(music, sought, "right"),
                )
                at = first + np.searchsorted(times[first:last], row["time"] - within)
                while is_new[index] and at < last and times[at] <= row["time"] + within:
                    is_new[index] = not (counts[order[at]] and _are_one(both[order[at]], row))
                    at += 1
        counts[len(near) + index] = is_new[index]
    return rows[is_new]


@njit(cache=True, nogil=True)
def _are_one(known: np.void, row: np.void) -> bool:
    """For two rows of one artist."""
    if known["how"] & _OWN_IDENTITY or (known["how"] ^ row["how"]) & _SKIPPED:
        return False
    if known["how"] & _TRACK_NOT_KEPT or row["how"] & _TRACK_NOT_KEPT:
        return bool(np.floor(known["time"]) == np.floor(row["time"]))
    if known["track"] != row["track"]:
        return False
    gap = row["time"] - known["time"]
    if gap == 0:
        return True
    if row["track"] == NO_TRACK or row["how"] & _SKIPPED or row["origin"] == known["origin"]:
        return False
    if abs(gap) < PLAY_SECONDS:
        return True
    # With both lengths or neither, this cannot be told from playing the track twice running.
    if known["seconds"] == UNKNOWN_SECONDS and row["seconds"] <= LONGEST_TRACK:
        return bool(abs(gap - row["seconds"]) <= END_TIME_SLACK)
    if row["seconds"] == UNKNOWN_SECONDS and known["seconds"] <= LONGEST_TRACK:
        return bool(abs(gap + known["seconds"]) <= END_TIME_SLACK)
    return False
