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
from firstspin.listen_log import NO_TRACK, How, Log
from firstspin.models.artists.taste import RADIO_WEIGHT
from firstspin.models.tracks.heard import Heard, nothing_heard
from firstspin.models.tracks.slots import Slots

WINDOW = 3_000  # rows; older ones only tell what the listener has heard
SESSION_GAP_HOURS = 0.5
CONTEXT_ROWS = 40  # the latest rows, which are compared with earlier stretches of the log
SPARE_SLOTS = 4_000  # for the tracks, or the artists, that a search adds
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


@dataclass(frozen=True, eq=False, slots=True)
class History:
    tracks: Memory
    artists: Memory
    earlier: Heard  # it covers all the rows before the window, and may cover later ones
    new_tracks: Numbers  # (artist slots of the window,) how many of theirs `earlier` lacks
    distinct_tracks: int
    totals: Scores  # (SUMS,) over all rows of the window
    rows: int
    chosen: int  # plays of the window that the listener chose
    idle_hours: float

    @classmethod
    def of(cls, log: Log, now: float, earlier: Heard | None = None) -> Self:
        """Rows with no track are passed over. With `earlier`, only the window is read."""
        if len(log) <= WINDOW:
            earlier = nothing_heard()
        elif earlier is None or earlier.rows < len(log) - WINDOW:
            earlier = Heard.of(log[:-WINDOW])
        rows, track_of, artist_of, hours, how = _window(log, now)
        tracks, artists = Slots(len(rows) + SPARE_SLOTS), Slots(len(rows) + SPARE_SLOTS)
        track_slots, artist_slots = tracks.add(track_of), artists.add(artist_of)
        is_first, new_tracks = _firsts(
            rows, track_slots, artist_slots, earlier.tracks.find(tracks.items), earlier.first_rows
        )
        weights = _weigh_rows(track_slots, artist_slots, hours, how, is_first, _FADING)
        track_signals, totals = _sum_up(track_slots, len(tracks), weights, hours)
        artist_signals, _ = _sum_up(artist_slots, len(artists), weights, hours)
        return cls(
            Memory(tracks, track_signals),
            Memory(artists, artist_signals),
            earlier,
            new_tracks,
            len(earlier.tracks) + int(new_tracks.sum()),
            totals,
            earlier.rows_with_tracks + int(np.count_nonzero(rows >= earlier.rows)),
            len(how) - int(np.count_nonzero(how & (_SKIPPED | _BY_RADIO))),
            float(hours[0]) if len(rows) else 0.0,
        )

    def heard_slots(self) -> NDArray[np.bool_]:
        """(track slots,) those of the tracks that the listener has ever started."""
        slots, in_window = self.tracks.slots, len(self.tracks.signals)
        is_heard = np.ones(len(slots), np.bool_)
        is_heard[in_window:] = self.earlier.tracks.find(slots.items[in_window:]) >= 0
        return is_heard


@njit(cache=True, nogil=True)
def _window(log: Log, now: float) -> tuple[Numbers, Numbers, Numbers, Scores, NDArray[np.uint8]]:
    """Of the latest rows with a track, back in time: each one's place, track, artist, age, how."""
    size = min(len(log), WINDOW)
    rows, tracks, artists = np.empty((3, size), np.int32)
    hours, how, found = np.empty(size, np.float32), np.empty(size, np.uint8), 0
    for place in range(len(log) - 1, -1, -1):
        row, at = log[np.uint32(place)], np.uint32(found)
        rows[at], tracks[at], artists[at], how[at] = place, row["track"], row["artist"], row["how"]
        hours[at] = max(now - row["time"], 0) * (1 / 3600)
        found += row["track"] != NO_TRACK
        if found == size:
            break
    return rows[:found], tracks[:found], artists[:found], hours[:found], how[:found]


@njit(cache=True, nogil=True)
def _firsts(
    rows: Numbers, tracks: Numbers, artists: Numbers, earlier: Numbers, first_rows: Numbers
) -> tuple[NDArray[np.bool_], Numbers]:
    """(window,) the rows that start a track for the first time, and `History.new_tracks`.

    `earlier` has each track's place in `first_rows`, or -1.
    """
    oldest = np.empty(len(earlier), np.uint32)
    for row in range(len(tracks)):
        oldest[np.uint32(tracks[row])] = row
    is_first = np.zeros(len(rows), np.bool_)
    new_tracks = np.zeros(artists.max() + 1 if len(artists) else 0, np.int32)
    for slot, first in enumerate(oldest):
        is_first[first] = earlier[slot] < 0 or first_rows[earlier[slot]] == rows[first]
        new_tracks[np.uint32(artists[first])] += earlier[slot] < 0
    return is_first, new_tracks


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _weigh_rows(
    tracks: Numbers,
    artists: Numbers,
    hours: Scores,
    how: NDArray[np.uint8],
    is_first: NDArray[np.bool_],
    fading: Scores,
) -> Scores:
    """(window, SUMS). Rows run from the latest back."""
    rows, one, zero = len(hours), np.float32(1), np.float32(0)
    next_before, after_before, among_tracks, among_artists = _nearness(
        _echoes(tracks, 0.4), _echoes(tracks, 0.88), _echoes(artists, 0.88)
    )
    # Roots and quotients have a loop of their own, in which they are taken eight at a time.
    activations, roots, these_days = np.empty((3, rows), np.float32)
    for row in range(rows):
        activations[row] = one / np.sqrt(hours[row] + np.float32(0.5))
        roots[row] = np.sqrt(activations[row])
        these_days[row] = one / (one + hours[row] * hours[row] * np.float32(0.1 / 24**2))

    weights = np.empty((rows, SUMS), np.float32)
    for row in range(rows):
        skip = one if how[row] & _SKIPPED else zero
        chosen = np.float32(RADIO_WEIGHT) if how[row] & _BY_RADIO else one
        play, days = (one - skip) * chosen, hours[row] / np.float32(24)
        activation, freshness = activations[row], (play + np.float32(0.2) * skip) * roots[row]
        same_hour = np.float32(2) * abs(days - np.float32(int(days)) - np.float32(0.5))
        is_oldest = row + 1 == rows
        opens = is_oldest or hours[row + 1] - hours[row] > SESSION_GAP_HOURS
        runs = not is_oldest and artists[row + 1] == artists[row]
        first = chosen if is_first[row] else zero
        last_few, recent, lately = fading[row, 0], fading[row, 1], fading[row, 2]

        own = weights[row]
        own[Signal.PLAYS.value] = play
        own[Signal.ACTIVATION.value] = play * activation
        own[Signal.LAST_FEW.value] = play * last_few
        own[Signal.RECENT.value] = play * recent
        own[Signal.LATELY.value] = play * lately
        own[Signal.THESE_DAYS.value] = play * these_days[row]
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
def _nearness(
    last_tracks: Scores, tracks: Scores, artists: Scores
) -> tuple[Scores, Scores, Scores, Scores]:
    """(rows,) fading sums of these echoes: two of those before a row, and two of those around it.

    Each sum waits for its last step, so they are all taken side by side.
    """
    rows, quickly, slowly = len(tracks), np.float32(0.8), np.float32(0.9)
    next_before, after_before, among_tracks, among_artists = np.empty((4, rows), np.float32)
    least = np.float32(1e-9)  # tiny floats would be slow to add
    of_last = of_tracks = of_artists = np.float32(0)
    for step in range(rows):
        row = np.uint32(rows - 1 - step)
        next_before[row], after_before[row], among_artists[row] = of_last, of_tracks, of_artists
        of_last = of_last * quickly + (last_tracks[row] + least)
        of_tracks = of_tracks * slowly + (tracks[row] + least)
        of_artists = of_artists * slowly + (artists[row] + least)
    of_tracks = of_artists = np.float32(0)
    for later in range(rows):
        among_tracks[later] = after_before[later] + of_tracks
        among_artists[later] += of_artists
        of_tracks = of_tracks * slowly + (tracks[later] + least)
        of_artists = of_artists * slowly + (artists[later] + least)
    return next_before, after_before, among_tracks, among_artists


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _sum_up(slots: Numbers, count: int, weights: Scores, hours: Scores) -> tuple[Scores, Scores]:
    """(count, SIGNALS) and (SUMS,) the totals."""
    signals = np.zeros((count, SIGNALS), np.float32)
    totals = np.zeros(SUMS, np.float32)
    for row in range(len(slots)):
        slot = np.uint32(slots[row])
        for signal in range(SUMS):
            signals[slot, signal] += weights[row, signal]
        signals[slot, Signal.HOURS_SINCE_FIRST.value] = hours[row]
    for step in range(len(slots)):
        latest = np.uint32(len(slots) - 1 - step)
        signals[np.uint32(slots[latest]), Signal.HOURS_SINCE_LAST.value] = hours[latest]
        signals[np.uint32(slots[latest]), Signal.ROWS_SINCE_LAST.value] = latest + 1
    for own in range(len(signals)):
        for signal in range(SUMS):
            totals[signal] += signals[own, signal]
    scales = np.float32(1) / (totals + np.float32(0.01))
    for own in range(len(signals)):
        for signal in range(SUMS):
            signals[own, signal] *= scales[signal]
    return signals, totals
