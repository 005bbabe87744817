"""User-user and item-item filtering. Both walk from the listener's likes to their fans and back."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from firstspin.arrays import Numbers, Scores, numbers
from firstspin.models.artists.links import Links
from firstspin.models.evidence import Community, Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.protocol import Model

NEIGHBORS = 200
RARITY = 0.5  # a shared item counts less by this power of its fans
SHARPNESS = 2.0
ASYMMETRY = 0.95  # 0.5 is the cosine; 1 is the share of the liked item's fans who like the other


@dataclass(frozen=True, eq=False)
class _Walk(Model):
    fans: Links
    likes: Links

    @classmethod
    def fit(cls, interactions: Interactions, seed: int = 0) -> Self:
        return cls(Links.of(interactions.likes.T.tocsr()), Links.of(interactions.likes))

    def _overlaps(self, liked: Numbers, weights: Scores) -> tuple[Numbers, Scores]:
        """The users who share any of `liked`, and the summed weights of those they share."""
        overlaps = np.zeros(len(self.likes), np.float32)
        self.fans.spread(liked, weights, 1.0, overlaps)
        users = numbers(np.flatnonzero(overlaps))
        return users, overlaps[users]

    def _votes(self, users: Numbers, weights: Scores) -> Scores:
        votes = np.zeros(len(self.fans), np.float32)
        self.likes.spread(users, weights, 1.0, votes)
        return votes


class UserNeighbors(_Walk):
    """The most similar users vote, by a cosine in which rare shared items count for more."""

    def scores(self, evidence: Evidence, community: Community) -> Scores:
        rarity = _discount(community.fans[evidence.liked], RARITY)
        users, overlaps = self._overlaps(evidence.liked, rarity)
        cosines = overlaps * _discount(self.likes.lengths(users), 0.5)
        nearest = np.argsort(-cosines, kind="stable")[:NEIGHBORS]
        return self._votes(users[nearest], cosines[nearest] ** np.float32(SHARPNESS))


class ItemNeighbors(_Walk):
    """The sum of an item's asymmetric cosines with each liked one.

    No list of neighbors is cut short, so that obscure items get a score too.
    """

    def scores(self, evidence: Evidence, community: Community) -> Scores:
        weights = _discount(community.fans[evidence.liked], ASYMMETRY)
        shared = self._votes(*self._overlaps(evidence.liked, weights))
        return shared * _discount(community.fans, 1 - ASYMMETRY)


def _discount(counts: Numbers, power: float) -> Scores:
    return np.maximum(counts, 1).astype(np.float32) ** np.float32(-power)
