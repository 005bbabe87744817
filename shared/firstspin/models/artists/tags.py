"""Content-based scores, from the tags that artists share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

from firstspin.arrays import Numbers, Scores
from firstspin.models.artists.links import Links, unit_rows
from firstspin.models.artists.taste import Taste
from firstspin.models.evidence import Community, Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.protocol import Model

MOST_TAGS = 12  # of a listener's, the strongest
POPULARITY = 0.5  # among a tag's artists, weight grows with this power of the fans


@dataclass(frozen=True, eq=False)
class Tags(Model):
    """Each artist's tags, the rare ones counting more, and each tag's artists."""

    of_artists: Links
    to_artists: Links

    @classmethod
    def fit(cls, interactions: Interactions, seed: int = 0) -> Self:
        tagged = interactions.tagged.copy()
        tagged.data *= np.log1p(tagged.shape[0] / tagged.sum(axis=0)[tagged.indices])
        tagged = unit_rows(tagged)
        artists = tagged.T.tocsr()
        artists.data *= (interactions.community.fans[artists.indices] + 0.5) ** POPULARITY
        return cls(Links.of(tagged), Links.of(unit_rows(artists)))

    @property
    def are_known(self) -> bool:
        return len(self.to_artists) > 0

    def scores(self, evidence: Evidence, community: Community) -> Scores:
        scores = np.zeros(len(self.of_artists), np.float32)
        self.add(evidence.taste, 1.0, scores)
        return scores

    def add(self, taste: Taste, scale: float, scores: Scores) -> None:
        """Add the scores of the artists that share the listener's tags, other than their own."""
        own = scores[taste.artists]
        self.to_artists.spread(*self._strongest(taste), scale, scores)
        scores[taste.artists] = own

    def overlaps(self, taste: Taste, items: Numbers) -> Scores:
        """(own, items) what each own artist adds to each item's score, for a weight of 1."""
        tags, _ = self._strongest(taste)
        return self.of_artists.between(taste.artists, tags) @ self.to_artists.between(tags, items)

    def _strongest(self, taste: Taste) -> tuple[Numbers, Scores]:
        profile = np.zeros(len(self.to_artists), np.float32)
        self.of_artists.spread(taste.artists, taste.weights, 1.0, profile)
        strongest: tuple[Numbers, Scores] = _largest(profile, MOST_TAGS)
        return strongest


@njit(cache=True, nogil=True)
def _largest(values: Scores, most: int) -> tuple[Numbers, Scores]:
    """The places and values of those furthest from 0, by insertion into a short list."""
    places, kept = np.zeros(most + 1, np.int32), np.zeros(most + 1, np.float32)
    found = 0
    for place, value in enumerate(values):
        if abs(value) > abs(kept[most - 1]):
            slot, found = found, min(found + 1, most)
            while slot and abs(value) > abs(kept[slot - 1]):
                places[slot], kept[slot] = places[slot - 1], kept[slot - 1]
                slot -= 1
            places[slot], kept[slot] = place, value
    return places[:found], kept[:found]
