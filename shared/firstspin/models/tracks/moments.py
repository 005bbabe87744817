"""A moment of a log: what came before it, and what the listener went on to play."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firstspin.arrays import Numbers
from firstspin.listen_log import NO_TRACK, How, Log
from firstspin.models.tracks.candidates import REST_SECONDS

FIRST_ROW, LAST_ROW = 3, 10_000  # of the moments that are drawn
NEXT = 10  # tracks
WEEK_SECONDS = 7 * 86_400


def with_tracks(log: Log) -> Log:
    has_track = log["track"] != NO_TRACK
    return log if has_track.all() else log[has_track]


def played_through(log: Log, field: str = "track") -> Numbers:
    """The track, or the artist, of each row that is not a skip."""
    played: Numbers = log[field][log["how"] & int(How.SKIPPED) == 0]
    return played


@dataclass(frozen=True, eq=False, slots=True)
class Moment:
    """When a listener was about to start a track."""

    past: Log
    now: float
    future: Log

    def resting(self) -> Numbers:
        """The tracks started so recently that they are in neither a list nor the truth."""
        first = np.searchsorted(self.past["time"], self.now - REST_SECONDS, "right")
        tracks: Numbers = self.past["track"][first:]
        return tracks

    def next_tracks(self) -> list[int]:
        """The next distinct tracks that were played through."""
        resting, coming = set(self.resting().tolist()), dict[int, None]()
        for start in range(0, len(self.future), 100):
            played = played_through(self.future[start : start + 100]).tolist()
            coming |= dict.fromkeys(track for track in played if track not in resting)
            if len(coming) >= NEXT:
                break
        return list(coming)[:NEXT]

    def week(self) -> Numbers:
        """The tracks that were played through within seven days."""
        end = np.searchsorted(self.future["time"], self.now + WEEK_SECONDS)
        return played_through(self.future[:end])

    def new_artists(self, artists: int) -> NDArray[np.bool_]:
        """(artists,) those that the listener has never played through."""
        is_new = np.ones(artists, np.bool_)
        is_new[played_through(self.past, "artist")] = False
        return is_new


def moments(log: Log, count: int, last: int, draws: np.random.Generator) -> Iterator[Moment]:
    """At most `count`, before row `last`. Early rows are drawn more often: log-uniformly."""
    last = min(last, LAST_ROW)
    if last > FIRST_ROW:
        rows = np.exp(draws.uniform(np.log(FIRST_ROW), np.log(last), count)).astype(int)
        for row in np.unique(rows):
            yield Moment(log[:row], float(log["time"][row]), log[row:])
