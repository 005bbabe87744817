"""What to play when no new artist is left: the least bad of every track that may play."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firstspin.arrays import Numbers, numbers
from firstspin.listen_log import NO_TRACK
from firstspin.radio.pools import Pools
from firstspin.radio.rotation import NEVER, Airplay


class LastResort:
    """It looks at every track, and breaks a rule only if each would break one as grave."""

    def __init__(self, pools: Pools, ranked: Numbers, resting: set[int], gap: int) -> None:
        repertoire, facts = pools.repertoire, pools.repertoire.facts
        allowed = np.flatnonzero(pools.allowed)
        tracks = np.concatenate([ranked, *map(repertoire.tracks_of, allowed.tolist())])
        tracks = tracks[pools.may_play(tracks)]
        open_ended = allowed[~pools.catalogued[allowed]]
        self._tracks = np.concatenate([tracks, np.full(len(open_ended), NO_TRACK)])
        self._artists = np.concatenate([facts["artist"][tracks], open_ended])
        self._albums = np.pad(facts["album"][tracks], (0, len(open_ended)))
        self._shunned = np.isin(self._artists, pools.standings.shunned)
        self._resting = np.isin(self._tracks, list(resting))
        self._merit, self._gap = pools.merit, gap
        heard = pools.evidence.log["track"].tolist()
        rows = {track: row for row, track in enumerate(heard) if track != NO_TRACK}
        self._last_heard = _look_up(rows, self._tracks, NEVER)

    def best(self, airplay: Airplay) -> tuple[int, int] | None:
        """An artist and a track."""
        if not len(self._tracks):
            return None
        self._left = np.arange(len(self._tracks))
        for cost in self._costs(airplay):
            self._left = self._left[cost == cost.min()]
            if len(self._left) == 1:
                break
        return int(self._artists[self._left[0]]), int(self._tracks[self._left[0]])

    def _costs(self, airplay: Airplay) -> Iterator[NDArray[Any]]:
        """Of the tracks that are still left, the gravest cost first."""
        rules = airplay.rules

        def tracks_since_artist() -> Numbers:
            places = _look_up(airplay.artist_places, self._artists[self._left], NEVER)
            return airplay.length - 1 - places

        yield _look_up(airplay.track_places, self._tracks[self._left], NEVER) != NEVER
        yield np.maximum(rules.artist_gap - tracks_since_artist(), 0)
        yield _look_up(airplay.track_places, self._tracks[self._left], NEVER)
        yield _look_up(airplay.by_artist, self._artists[self._left], 0) >= rules.per_artist
        yield _look_up(airplay.by_album, self._albums[self._left], 0) >= rules.per_album
        yield self._shunned[self._left]
        yield np.maximum(self._gap - tracks_since_artist(), 0)
        yield self._resting[self._left]
        # Artists take turns, or one would be left with all the last tracks.
        yield _look_up(airplay.by_artist, self._artists[self._left], 0)
        yield self._last_heard[self._left]
        yield -self._merit[self._artists[self._left]]


def _look_up(values: Mapping[int, int], keys: NDArray[Any], default: int) -> Numbers:
    if not values:
        return np.full(len(keys), default, np.int32)
    known, found = np.array(sorted(values.items())).T
    places = known.searchsorted(keys).clip(max=len(known) - 1)
    return numbers(np.where(known[places] == keys, found[places], default))
