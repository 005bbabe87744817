"""Every track that a listener has started, summed up so that a long log need not be read again."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from firstspin.arrays import Numbers, numbers
from firstspin.listen_log import NO_TRACK, Log, empty_log
from firstspin.models.tracks.slots import Slots


@dataclass(frozen=True, eq=False, slots=True)
class Heard:
    """The tracks in the first `rows` rows of a log. It stays true as the log grows.

    >>> from firstspin.listen_log import ROW
    >>> log = np.zeros(4, ROW)
    >>> log["artist"], log["track"] = [1, 2, 1, 1], [10, 20, 10, 11]
    >>> heard = Heard.of(log)
    >>> heard.tracks.items.tolist(), heard.first_rows.tolist(), heard.by_artist.tolist()
    ([11, 10, 20], [3, 0, 1], [11, 10, 20])
    """

    rows: int
    rows_with_tracks: int
    tracks: Slots  # the latest first
    first_rows: Numbers  # (tracks,) where each was first started
    artists: Slots
    starts: Numbers  # (artists + 1,) where each artist's tracks begin in `by_artist`
    by_artist: Numbers

    @classmethod
    def of(cls, log: Log) -> Self:
        rows = numbers(np.flatnonzero(log["track"] != NO_TRACK))[::-1]
        tracks, artists = Slots(len(rows)), Slots(len(rows))
        slots = tracks.add(log["track"][rows])
        first_rows = np.full(len(tracks), len(log), np.int32)
        np.minimum.at(first_rows, slots, rows)
        performers = artists.add(log["artist"][first_rows])
        starts = numbers(np.r_[0, np.bincount(performers).cumsum()])
        by_artist = tracks.items[performers.argsort(kind="stable")]
        return cls(len(log), len(rows), tracks, first_rows, artists, starts, by_artist)


@cache
def nothing_heard() -> Heard:
    return Heard.of(empty_log())
