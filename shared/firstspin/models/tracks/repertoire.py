"""The tracks that there are, and which of them anyone may be served."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from firstspin.arrays import Numbers, numbers
from firstspin.tracks import TrackFacts, TrackFlag

SHARED = int(TrackFlag.LISTED | TrackFlag.PUBLIC)  # either lets a track reach other listeners
OFF_AIR = int(TrackFlag.UNPLAYABLE | TrackFlag.WITHDRAWN)


@dataclass(frozen=True, eq=False)
class Repertoire:
    """The facts of all tracks, with an index of each artist's shared ones.

    Building the index takes a pass over all tracks. The facts may be newer than the index, and
    they alone decide what is served.

    >>> from firstspin.tracks import FACT
    >>> facts = np.zeros(3, FACT)
    >>> facts["artist"], facts["flags"] = [1, 1, 0], [TrackFlag.LISTED, 0, TrackFlag.WITHDRAWN]
    >>> repertoire = Repertoire.of(facts)
    >>> repertoire.tracks_of(1).tolist(), repertoire.has_tracks(3).tolist()
    ([0], [False, True, False])
    """

    facts: TrackFacts
    starts: Numbers  # (artists + 1,) where each artist's tracks begin
    tracks: Numbers
    listed: Numbers  # the artists with a track in the catalogue, on air or not

    @classmethod
    def of(cls, facts: TrackFacts, listeners: Numbers | None = None) -> Self:
        """An artist's tracks are in the order of their `listeners`, and then of their numbers."""
        flags = facts["flags"]
        tracks = np.flatnonzero(
            (flags & SHARED != 0) & (flags & OFF_AIR == 0) & (facts["artist"] >= 0)
        )
        if listeners is not None:
            known = np.pad(listeners, (0, max(len(facts) - len(listeners), 0)))[tracks]
            tracks = tracks[np.argsort(-known, kind="stable")]
        artists = facts["artist"][tracks]
        shape = int(artists.max(initial=-1)) + 1, len(tracks)
        by_artist = csr_array((tracks, (artists, np.arange(len(tracks)))), shape=shape)
        listed = facts["artist"][(flags & int(TrackFlag.LISTED) != 0) & (facts["artist"] >= 0)]
        listed = np.flatnonzero(np.bincount(listed))
        return cls(facts, numbers(by_artist.indptr), numbers(by_artist.data), numbers(listed))

    def tracks_of(self, artist: int) -> Numbers:
        """All the shared, playable tracks of an artist."""
        if artist + 1 >= len(self.starts):
            return numbers()
        return self.tracks[self.starts[artist] : self.starts[artist + 1]]

    def sizes(self, artists: Numbers) -> Numbers:
        """How many shared, playable tracks each artist has."""
        return self.starts.take(artists + 1, mode="clip") - self.starts.take(artists, mode="clip")

    def has_tracks(self, artists: int) -> NDArray[np.bool_]:
        """(artists,) a new mask of those with a shared, playable track."""
        mask = np.zeros(artists, np.bool_)
        mask[: len(self._has_tracks)] = self._has_tracks[:artists]
        return mask

    def catalogued(self, artists: int) -> NDArray[np.bool_]:
        """(artists,) a new mask of those with a track in the catalogue, on air or not."""
        mask = np.zeros(artists, np.bool_)
        mask[self.listed[: self.listed.searchsorted(artists)]] = True
        return mask

    @cached_property
    def _has_tracks(self) -> NDArray[np.bool_]:
        return np.diff(self.starts) > 0
