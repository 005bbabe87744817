"""The usual ways to predict the next track.

Some keep other people's listens. A served model may not, since it must hold nothing of one user.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from firstspin.arrays import Numbers, Scores, numbers
from firstspin.listen_log import How, Log
from firstspin.models.interactions import Weights

RULE_REACH = 10  # a rule leads to a track at most this many plays later
RULE_SOURCES = 5  # of the latest plays
SESSION_GAP_SECONDS = 1_800
SESSION_SOURCES = 20  # of the latest plays
SESSION_NEIGHBORS = 100
USER_NEIGHBORS = 30

BASELINES = {
    "chart": "The chart",
    "others-rules": "Other people's sequential rules",
    "user-neighbors": "User neighbors",
    "recent-artists": "Top tracks of recent artists",
    "most-played": "The listener's most played",
    "act-r": "Their tracks by recency and frequency (ACT-R)",
    "session-neighbors": "Session neighbors (after V-SKNN)",
    "own-rules": "Their own sequential rules",
    "fixed-sum": "A fixed sum of four of these",
}
_SUMMED = ("act-r", "own-rules", "session-neighbors", "others-rules")


@dataclass(frozen=True, eq=False)
class _Plays:
    """Some listeners' plays, one listener after another."""

    tracks: Numbers
    times: NDArray[np.float64]
    owners: Numbers
    size: int  # of the table of tracks

    @classmethod
    def of(cls, logs: Sequence[Log], size: int) -> "_Plays":
        played = [log["how"] & int(How.SKIPPED) == 0 for log in logs]
        tracks, times = (
            np.concatenate([log[field][own] for log, own in zip(logs, played, strict=True)])
            for field in ("track", "time")
        )
        owners = np.repeat(np.arange(len(logs)), [np.count_nonzero(own) for own in played])
        return cls(tracks, times, numbers(owners), size)

    def summed(self, tracks: Numbers, weights: ArrayLike) -> Scores:
        scores = np.zeros(self.size, np.float32)
        np.add.at(scores, tracks, np.asarray(weights, np.float32))
        return scores

    def rules(self, latest: Numbers) -> Scores:
        """Scores each track that has followed the latest ones, higher the sooner it followed."""
        places, back = self._places(latest[:RULE_SOURCES])
        distances = np.arange(1, RULE_REACH + 1)
        later = places[:, None] + distances
        is_followed = self.owners.take(later, mode="clip") == self.owners[places, None]
        is_followed &= later < len(self.tracks)
        weights = 1 / (distances * (back[:, None] + 1.0))
        return self.summed(self.tracks[later[is_followed]], weights[is_followed])

    def similar_sessions(self, latest: Numbers, weights: Scores) -> list[tuple[float, Numbers]]:
        """The sessions that share most with the latest tracks: how much, and their tracks."""
        places, back = self._places(latest)
        shared = np.unique(self._sessions[places] * len(latest) + back)
        sessions, which = np.unique(shared // len(latest), return_inverse=True)
        starts, ends = (np.searchsorted(self._sessions, sessions + step) for step in (0, 1))
        likeness = np.bincount(which, weights[shared % len(latest)]) / np.sqrt(ends - starts + 10)
        best = np.argsort(-likeness, kind="stable")[:SESSION_NEIGHBORS]
        return [(likeness[each], self.tracks[starts[each] : ends[each]]) for each in best]

    def _places(self, tracks: Numbers) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The position of every play of these tracks, and for each its index in `tracks`."""
        order, ordered = self._by_track
        starts, ends = ordered.searchsorted(tracks), ordered.searchsorted(tracks, "right")
        places = [order[start:end] for start, end in zip(starts, ends, strict=True)]
        return np.concatenate([order[:0], *places]), np.repeat(
            np.arange(len(tracks)), ends - starts
        )

    @cached_property
    def _by_track(self) -> tuple[NDArray[np.intp], Numbers]:
        order = np.argsort(self.tracks)
        return order, self.tracks[order]

    @cached_property
    def _sessions(self) -> NDArray[np.int64]:
        is_after_gap = np.diff(self.times, prepend=-np.inf) > SESSION_GAP_SECONDS
        return np.cumsum(is_after_gap | (np.diff(self.owners, prepend=-1) > 0))


class Baselines:
    def __init__(self, others: Sequence[Log], artist_of: Numbers) -> None:
        self._others = plays = _Plays.of(others, len(artist_of))
        ones, shape = np.ones(len(plays.tracks), np.float32), (len(others), plays.size)
        self._users: Weights = csr_array((ones, (plays.owners, plays.tracks)), shape=shape)
        self._users.data[:] = 1
        self._listeners_of = self._users.T.tocsr()
        self.chart = numbers(np.diff(self._listeners_of.indptr))  # (tracks,) their listeners
        self._rarity = np.log((len(others) + 1) / (self.chart + 0.5)).astype(np.float32)
        self._artist_of, self._artists = artist_of, int(artist_of.max()) + 1
        most = np.ones(self._artists, np.int32)
        np.maximum.at(most, artist_of, self.chart)
        self._standing = (self.chart / (most[artist_of] + 1)).astype(np.float32)

    def scores(self, past: Log, now: float) -> dict[str, Scores]:
        """(tracks,) for each of BASELINES. Ties are for the chart to break."""
        own = _Plays.of([past], self._others.size)
        latest = own.tracks[::-1]
        activation = np.maximum((now - own.times) / 3600, 1 / 60) ** -0.5
        by_artist = np.bincount(self._artist_of[own.tracks], activation, self._artists)
        scores = {
            "chart": self.chart.astype(np.float32),
            "others-rules": self._others.rules(latest),
            "user-neighbors": self._user_neighbors(own.tracks, activation),
            "recent-artists": by_artist.astype(np.float32)[self._artist_of] * self._standing,
            "most-played": own.summed(own.tracks, 1),
            "act-r": own.summed(own.tracks, activation),
            "session-neighbors": self._session_neighbors(own, latest[:SESSION_SOURCES]),
            "own-rules": own.rules(latest),
        }
        parts = [scores[name] / (scores[name].sum() or 1) for name in _SUMMED]
        return scores | {"fixed-sum": sum(parts[1:], parts[0])}

    def _user_neighbors(self, tracks: Numbers, activation: NDArray[np.float64]) -> Scores:
        distinct, which = np.unique(tracks, return_inverse=True)
        weights = np.sqrt(np.bincount(which, activation)) * self._rarity[distinct]
        likeness = weights @ self._listeners_of[distinct] / np.sqrt(np.diff(self._users.indptr) + 1)
        best = np.argsort(-likeness, kind="stable")[:USER_NEIGHBORS]
        return np.asarray((likeness[best] ** 2).astype(np.float32) @ self._users[best])

    def _session_neighbors(self, own: _Plays, latest: Numbers) -> Scores:
        weights = self._rarity[latest] / np.arange(1, len(latest) + 1, dtype=np.float32) ** 0.5
        scores = np.zeros(own.size, np.float32)
        if len(latest):
            found = [*own.similar_sessions(latest, weights)]
            found += self._others.similar_sessions(latest, weights)
            for likeness, tracks in sorted(found, key=lambda each: -each[0])[:SESSION_NEIGHBORS]:
                scores[tracks] += likeness**2
        return scores
