"""A listener's evidence, boiled down to one weight for each of their artists."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.arrays import Numbers, Scores

MOST_FAVOURED = 200  # beyond these, more artists add time and hardly any information
MOST_DISLIKED = 50
PLAYS_EXPONENT = 0.25  # sixteen times the plays make a like count double
HALF_LIKE_PLAYS = 3.0  # this many plays, short of a like, count as half of one
DISLIKE = -0.25
# People dislike what they are offered, which is close to their taste. Unchecked, a few dislikes
# would cancel a like, so together they weigh at most this times the root of all the rest.
ALL_DISLIKES = 0.3


@dataclass(frozen=True, eq=False, slots=True)
class Taste:
    artists: Numbers  # ascending, without repeats
    weights: Scores  # 1 for a pick or a typical like; negative for a dislike
    amount: float  # of evidence, in likes

    @classmethod
    def of(
        cls, played: Numbers, plays: Numbers, liked: Numbers, picked: Numbers, disliked: Numbers
    ) -> "Taste":
        """Weigh the evidence. A dislike overrules all else about an artist.

        >>> taste = Taste.of(*map(np.int32, ([4, 7], [3, 9], [7], [2], [])))
        >>> taste.artists.tolist(), taste.weights.tolist(), taste.amount
        ([2, 4, 7], [1.0, 0.5, 1.0], 2.5)
        """
        if len(played) != len(plays):
            raise ValueError("each played artist needs its playcount")
        mentions = np.concatenate((played, liked, picked, disliked), dtype=np.int32)
        order = mentions.argsort(kind="stable")
        counts = plays.astype(np.float32)
        artists, weights = _weigh(mentions, order, counts, len(liked), len(picked))
        if len(artists) > MOST_FAVOURED:
            kept = weights < 0
            kept[kept.nonzero()[0][:-MOST_DISLIKED]] = False
            strongest = np.argsort(-weights, kind="stable")[:MOST_FAVOURED]
            kept[strongest[weights[strongest] > 0]] = True
            artists, weights = artists[kept], weights[kept]
        if len(disliked):
            against = weights < 0
            most = ALL_DISLIKES * (weights[~against].sum() or 1) ** 0.5
            weights[against] = max(DISLIKE, -most / against.sum())
        return cls(artists, weights, sum(map(abs, weights.tolist())))

    @lru_cache(maxsize=1)  # noqa: B019 - the same object again, whose fold-in is kept
    def below(self, artists: int) -> "Taste":
        """Without the artists numbered this or higher, who are newer than a model or a chart."""
        if not len(self.artists) or self.artists[-1] < artists:
            return self
        known = self.artists.searchsorted(artists)
        return Taste(self.artists[:known], self.weights[:known], self.amount)


@njit(cache=True, nogil=True)
def _weigh(
    mentions: Numbers, order: NDArray[np.intp], plays: Scores, likes: int, picks: int
) -> tuple[Numbers, Scores]:
    """`mentions` holds the played, liked, picked and disliked in turn, and `order` sorts it."""
    artists, weights = np.empty(len(order), np.int32), np.empty(len(order), np.float32)
    fondness = np.zeros(len(order), np.float32)  # of the likes that came with a playcount
    found, count = 0, 0.0
    for mention in order:
        if mention < len(plays) and plays[mention] <= 0:
            continue
        if not found or artists[found - 1] != mentions[mention]:
            artists[found] = mentions[mention]
            found, count = found + 1, 0.0
        if mention < len(plays):
            count += plays[mention]
            weights[found - 1] = count / (count + HALF_LIKE_PLAYS)
        elif mention < len(plays) + likes:
            weights[found - 1], fondness[found - 1] = 1, count**PLAYS_EXPONENT
        elif mention < len(plays) + likes + picks:
            weights[found - 1] = 1
        else:
            weights[found - 1], fondness[found - 1] = DISLIKE, 0

    # Playcounts only rank a listener's likes among themselves: some people simply play more.
    counted, total = 0, 0.0
    for fond in fondness:
        counted, total = counted + int(fond > 0), total + float(fond)
    for place in range(found):
        if fondness[place]:
            weights[place] = fondness[place] * counted / total
    return artists[:found], weights[:found]
