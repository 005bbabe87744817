"""What the track ranker answers."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from firstspin.arrays import Numbers, Scores


class Why(IntEnum):
    """The reason to give for a track."""

    ARTIST_MODEL = 0  # what the artist list would say: a picture, similar artists or the chart
    FOLLOWS = 1  # others play it with the track in `because`
    OWN_ARTIST = 2
    OWN_TRACK = 3
    THUMBED_UP = 4


@dataclass(frozen=True, eq=False, slots=True)
class Ranked:
    """Tracks, best first. It is sliced and masked as its arrays are."""

    tracks: Numbers
    artists: Numbers
    scores: Scores  # above 0; those of all candidates sum to 1
    heard: NDArray[np.bool_]  # the listener has started the track before
    known: NDArray[np.bool_]  # they have played, liked or picked its artist
    why: NDArray[np.uint8]  # of Why
    because: Numbers  # the listener's track that it follows, or -1

    def __len__(self) -> int:
        return len(self.tracks)

    def __getitem__(self, which: slice | NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, name)[which] for name in self.__slots__))

    def one_per_artist(self) -> Self:
        return self[np.sort(np.unique(self.artists, return_index=True)[1])]
