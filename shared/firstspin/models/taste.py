"""A listener's evidence, boiled down to one weight for each of their artists."""

from typing import NamedTuple

import numpy as np
from numba import njit

from firstspin.arrays import Numbers, Scores
from firstspin.models.evidence import Evidence

MOST_FAVOURED = 200  # beyond these, more artists add time and hardly any information
MOST_DISLIKED = 50
PLAYS_EXPONENT = 0.25  # sixteen times the plays make a like count double
HALF_LIKE_PLAYS = 3.0  # this many plays, short of a like, count as half of one
DISLIKE = -0.5


class Taste(NamedTuple):
    artists: Numbers  # ascending, without repeats
    weights: Scores  # 1 for a pick or a typical like; negative for a dislike

    @classmethod
    def of(cls, evidence: Evidence) -> "Taste":
        """Weigh the evidence. A dislike overrules all else about an artist.

        >>> from firstspin.arrays import numbers
        >>> evidence = Evidence(numbers([4, 7]), numbers([3, 9]), numbers([7]), numbers([2]))
        >>> artists, weights = Taste.of(evidence)
        >>> artists.tolist(), weights.tolist()
        ([2, 4, 7], [1.0, 0.5, 1.0])
        """
        if len(evidence.played) != len(evidence.plays):
            raise ValueError("each played artist needs its playcount")
        return cls(
            *_weigh(
                evidence.played, evidence.plays, evidence.liked, evidence.picked, evidence.disliked
            )
        )

    def below(self, artists: int) -> "Taste":
        """Without the artists numbered this or higher, who are newer than a model or a chart."""
        if not len(self.artists) or self.artists[-1] < artists:
            return self
        known = self.artists.searchsorted(artists)
        return Taste(self.artists[:known], self.weights[:known])

    @property
    def favoured(self) -> Numbers:
        return self.artists[self.weights > 0]


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _weigh(
    played: Numbers, plays: Numbers, liked: Numbers, picked: Numbers, disliked: Numbers
) -> tuple[Numbers, Scores]:
    artists = np.unique(np.concatenate((played, liked, picked, disliked)))
    counts = np.zeros(len(artists), np.float32)
    counts[np.searchsorted(artists, played)] = plays
    weights = counts / (counts + np.float32(HALF_LIKE_PLAYS))
    weights[np.searchsorted(artists, picked)] = 1

    # Playcounts only rank a listener's likes among themselves: some people simply play more.
    likes = np.searchsorted(artists, liked)
    weights[likes] = 1
    counted = likes[counts[likes] > 0]
    if len(counted):
        fondness = counts[counted] ** np.float32(PLAYS_EXPONENT)
        weights[counted] = fondness / fondness.mean()
    weights[np.searchsorted(artists, disliked)] = DISLIKE

    kept = weights != 0
    if len(artists) > MOST_DISLIKED:
        order = np.argsort(-weights, kind="mergesort")
        kept[order[weights[order] > 0][MOST_FAVOURED:]] = False
        kept[order[weights[order] < 0][:-MOST_DISLIKED]] = False
    return artists[kept], weights[kept]
