"""What a listener's own log says about each of its tracks and artists.

Every recent row gets a weight for each `Signal`. A track's signals are the sums over its rows,
and so are an artist's.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.arrays import Numbers, Scores
from firstspin.listen_log import How, Log
from firstspin.models.artists.taste import RADIO_WEIGHT
from firstspin.models.tracks.slots import Slots

WINDOW = 3_000  # rows; older ones only tell what the listener has heard
SESSION_GAP_HOURS = 0.5
CONTEXT_ROWS = 40  # the latest rows, which are compared with earlier stretches of the log
_SKIPPED, _BY_RADIO = int(How.SKIPPED), int(How.BY_RADIO)


class Signal(IntEnum):
    PLAYS = 0
    ACTIVATION = 1  # plays by recency and frequency, as in ACT-R
    LAST_FEW = 2  # plays in about the last 3 rows
    RECENT = 3  # in about the last 15
    LATELY = 4  # in about the last 150
    THESE_DAYS = 5
    AT_THIS_HOUR = 6  # of the day
    OPENS_SESSIONS = 7
    NEXT_BEFORE = 8  # it came right after the last few tracks, when those were played before
    AFTER_BEFORE = 9  # it came soon after the recent tracks
    AMONG_THESE_TRACKS = 10  # it was in a stretch with many of the recent tracks
    AMONG_THESE_ARTISTS = 11
    SKIPS = 12
    SKIP_ACTIVATION = 13
    RECENT_SKIPS = 14
    RECENT_FIRSTS = 15  # tracks started for the first time
    LATE_FIRSTS = 16
    RECENT_RUNS = 17  # rows by the same artist as the row before
    # These three are not sums.
    HOURS_SINCE_LAST = 18
    ROWS_SINCE_LAST = 19
    HOURS_SINCE_FIRST = 20


SUMS = int(Signal.HOURS_SINCE_LAST)
SIGNALS = len(Signal)


def _fading(rate: float) -> Scores:
    """(WINDOW,) the weight of a row by how far back it is. Tiny floats would be slow to add."""
    weights = rate ** np.arange(WINDOW)
    return np.where(weights > 1e-4, weights, 0).astype(np.float32)


_FADING = np.stack([_fading(0.65), _fading(0.93), _fading(0.993)], axis=1)


@dataclass(frozen=True, eq=False, slots=True)
class Memory:
    """Of the tracks, or of the artists. Those of the window have the first slots, latest first."""

    slots: Slots
    signals: Scores  # (slots of the window, SIGNALS); each sum is a share of its total
    heard: int  # slots below this are from the log, and later ones are added for candidates

    def of(self, slots: Numbers, signal: Signal) -> Scores:
        """One signal of each slot, which is 0 for those outside the window."""
        values: Scores = _column(self.signals, slots, int(signal))
        return values


@dataclass(frozen=True, eq=False, slots=True)
class History:
    tracks: Memory
    artists: Memory
    performers: Numbers  # the artist of each track of the log, by slot
    totals: Scores  # (SUMS,) over all rows of the window
    rows: int
    chosen: int  # plays of the window that the listener chose
    idle_hours: float

    @classmethod
    def of(cls, log: Log, now: float) -> Self:
        """Every row of `log` must have a track."""
        latest_first = log[::-1]
        window = latest_first[:WINDOW]
        tracks, artists = Slots(len(log) + 4_000), Slots(len(window) + 4_000)
        track_slots = tracks.add(latest_first["track"].copy())
        artists_of_rows = latest_first["artist"].copy()
        artist_slots = artists.add(artists_of_rows[:WINDOW])
        hours = np.maximum((now - window["time"]) / 3600, 0, dtype=np.float32)
        how = window["how"].copy()
        weights = _weigh_rows(track_slots, artist_slots, hours, how, _FADING)
        track_signals, totals = _sum_up(track_slots[:WINDOW], weights, hours)
        artist_signals, _ = _sum_up(artist_slots, weights, hours)
        return cls(
            Memory(tracks, track_signals, len(tracks)),
            Memory(artists, artist_signals, len(artists)),
            _performers(track_slots, artists_of_rows, len(tracks)),
            totals,
            len(log),
            int(np.count_nonzero(how & (_SKIPPED | _BY_RADIO) == 0)),
            float(hours[0]) if len(log) else 0.0,
        )


@njit(cache=True, nogil=True)
def _column(signals: Scores, slots: Numbers, signal: int) -> Scores:
    values = np.zeros(len(slots), np.float32)
    for place, slot in enumerate(slots):
        if slot < len(signals):
            values[place] = signals[slot, signal]
    return values


@njit(cache=True, nogil=True)
def _performers(slots: Numbers, artists: Numbers, tracks: int) -> Numbers:
    performers = np.empty(tracks, np.int32)
    for row, slot in enumerate(slots):
        performers[np.uint32(slot)] = artists[row]
    return performers


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _weigh_rows(
    tracks: Numbers, artists: Numbers, hours: Scores, how: NDArray[np.uint8], fading: Scores
) -> Scores:
    """(window, SUMS). Rows run from the latest back, and `tracks` goes on past the window."""
    rows, one, zero = len(hours), np.float32(1), np.float32(0)
    first_row = np.empty(len(tracks), np.int32)
    for row in range(len(tracks)):
        first_row[np.uint32(tracks[row])] = row
    last_tracks = _echoes(tracks[:rows], 0.4)
    recent_tracks, recent_artists = _echoes(tracks[:rows], 0.88), _echoes(artists, 0.88)
    next_before, after_before = _carried(last_tracks, 0.8, True), _carried(recent_tracks, 0.9, True)
    among_tracks = after_before + _carried(recent_tracks, 0.9, False)
    among_artists = _carried(recent_artists, 0.9, True) + _carried(recent_artists, 0.9, False)

    weights = np.empty((rows, SUMS), np.float32)
    for row in range(rows):
        skip = one if how[row] & _SKIPPED else zero
        chosen = np.float32(RADIO_WEIGHT) if how[row] & _BY_RADIO else one
        play, days = (one - skip) * chosen, hours[row] / np.float32(24)
        activation = one / np.sqrt(hours[row] + np.float32(0.5))
        freshness = (play + np.float32(0.2) * skip) * np.sqrt(activation)
        same_hour = np.float32(2) * abs(days - np.float32(int(days)) - np.float32(0.5))
        is_oldest = row + 1 == rows
        opens = is_oldest or hours[row + 1] - hours[row] > SESSION_GAP_HOURS
        runs = not is_oldest and artists[row + 1] == artists[row]
        first = chosen if first_row[np.uint32(tracks[row])] == row else zero
        last_few, recent, lately = fading[row, 0], fading[row, 1], fading[row, 2]

        own = weights[row]
        own[Signal.PLAYS.value] = play
        own[Signal.ACTIVATION.value] = play * activation
        own[Signal.LAST_FEW.value] = play * last_few
        own[Signal.RECENT.value] = play * recent
        own[Signal.LATELY.value] = play * lately
        own[Signal.THESE_DAYS.value] = play / (one + days * days * np.float32(0.1))
        own[Signal.AT_THIS_HOUR.value] = freshness * same_hour**8 if days > 0.5 else zero
        own[Signal.OPENS_SESSIONS.value] = freshness if opens else zero
        own[Signal.NEXT_BEFORE.value] = freshness * next_before[row]
        own[Signal.AFTER_BEFORE.value] = freshness * after_before[row] ** 2
        own[Signal.AMONG_THESE_TRACKS.value] = freshness * among_tracks[row] ** 2
        own[Signal.AMONG_THESE_ARTISTS.value] = freshness * among_artists[row] ** 2
        own[Signal.SKIPS.value] = skip
        own[Signal.SKIP_ACTIVATION.value] = skip * activation
        own[Signal.RECENT_SKIPS.value] = skip * recent
        own[Signal.RECENT_FIRSTS.value] = first * recent
        own[Signal.LATE_FIRSTS.value] = first * lately
        own[Signal.RECENT_RUNS.value] = chosen * recent if runs else zero
    return weights


@njit(cache=True, fastmath=True, error_model="numpy")
def _echoes(slots: Numbers, rate: float) -> Scores:
    """(rows,) how much each row's item also stands in later rows of the context.

    An item that is all over the log says little about any stretch of it, and so counts less.
    """
    counts, context = np.zeros(len(slots), np.float32), np.zeros(len(slots), np.float32)
    for slot in slots:
        counts[np.uint32(slot)] += 1
    echoes, weight = np.empty(len(slots), np.float32), np.float32(1)
    for row in range(len(slots)):
        slot = np.uint32(slots[row])
        echoes[row] = context[slot]
        if row < CONTEXT_ROWS and weight > 1e-3:
            context[slot] = max(context[slot], weight / np.sqrt(counts[slot]))
            weight *= np.float32(rate)
    return echoes


@njit(cache=True, fastmath=True)
def _carried(echoes: Scores, rate: float, to_later: bool) -> Scores:
    """(rows,) the fading sum of the echoes before each row in time, or of those after it."""
    sums, carried = np.empty(len(echoes), np.float32), np.float32(0)
    for step in range(len(echoes)):
        row = np.uint32(len(echoes) - 1 - step if to_later else step)
        sums[row] = carried
        carried = carried * np.float32(rate) + (echoes[row] + np.float32(1e-9))  # never tiny
    return sums


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _sum_up(slots: Numbers, weights: Scores, hours: Scores) -> tuple[Scores, Scores]:
    """(slots, SIGNALS) and (SUMS,) the totals. Slots are numbered in the order of their rows."""
    signals = np.zeros((slots.max() + 1 if len(slots) else 0, SIGNALS), np.float32)
    totals, met = np.zeros(SUMS, np.float32), 0
    for row in range(len(slots)):
        slot = np.uint32(slots[row])
        for signal in range(SUMS):
            signals[slot, signal] += weights[row, signal]
        if slot == met:
            signals[slot, Signal.HOURS_SINCE_LAST.value] = hours[row]
            signals[slot, Signal.ROWS_SINCE_LAST.value] = row + 1
            met += 1
        signals[slot, Signal.HOURS_SINCE_FIRST.value] = hours[row]
    for own in range(len(signals)):
        for signal in range(SUMS):
            totals[signal] += signals[own, signal]
    scales = np.float32(1) / (totals + np.float32(0.01))
    for own in range(len(signals)):
        for signal in range(SUMS):
            signals[own, signal] *= scales[signal]
    return signals, totals
