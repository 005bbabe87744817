"""What the hybrid learns about artists: latent factors, shared fans and tags."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.arrays import Numbers, Scores
from firstspin.models.artists.factors import Factors
from firstspin.models.artists.links import Links, shared_fans, unit_rows
from firstspin.models.artists.tags import Tags
from firstspin.models.artists.taste import Taste
from firstspin.models.interactions import Interactions
from firstspin.models.storing import flatten, rebuild

MOST_LINKS = 100  # from one artist
ALL_LINKS = 4_000_000  # a large catalogue gets shorter lists, which bounds the model's size
LEAST_SHARED_FANS = 2  # so that no list of links is one person's likes
# Beside the factors' 1. Both fade as evidence grows and the factors become the better guide.
LINK_WEIGHT = 0.2
TAG_WEIGHT = 0.1


@dataclass(frozen=True, eq=False)
class Trained:
    """Nothing in it is kept by user. Artists newer than the fit are passed over."""

    factors: Factors
    links: Links
    tags: Tags

    @classmethod
    def fit(cls, interactions: Interactions, seed: int) -> Self:
        linkable = np.count_nonzero(interactions.community.fans >= LEAST_SHARED_FANS)
        most = min(MOST_LINKS, ALL_LINKS // max(int(linkable), 1))
        links = unit_rows(shared_fans(interactions.likes, most, LEAST_SHARED_FANS, seed))
        return cls(Factors.fit(interactions, seed), Links.of(links), Tags.fit(interactions))

    @property
    def artists(self) -> int:
        return len(self.factors.scales)

    def knows_any(self, taste: Taste) -> bool:
        known = taste.below(self.artists)
        return self.links.lead_anywhere(known.artists, known.weights)

    def scores(self, taste: Taste, artists: int) -> tuple[Scores, Scores]:
        """(artists,) scores from direct links, and (at most artists,) from the factors."""
        known = taste.below(self.artists)
        linked = np.zeros(max(artists, self.artists), np.float32)
        if self.tags.are_known:
            self.tags.add(known, TAG_WEIGHT / taste.amount, linked)
        self.links.spread(known.artists, known.weights, LINK_WEIGHT / taste.amount, linked)
        return linked[:artists], self.factors.scores(known)[:artists]

    def add_shares(self, taste: Taste, items: Numbers, shares: Scores) -> None:
        """Add to `shares` (own, items) the part of each item's score due to each own artist."""
        known = taste.below(self.artists)
        linked = self.links.between(known.artists, items)
        if self.tags.are_known:
            linked += TAG_WEIGHT / LINK_WEIGHT * self.tags.overlaps(known, items)
        latent = self.factors.shares(known, items)
        _add_shares(shares, latent, linked, known.weights, LINK_WEIGHT / (taste.amount or 1))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return flatten(self)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return rebuild(cls, arrays)


@njit(cache=True, nogil=True)
def _add_shares(
    shares: Scores, latent: Scores, linked: Scores, weights: Scores, scale: float
) -> None:
    for own, weight in enumerate(weights):
        for item in range(shares.shape[1]):
            shares[own, item] += latent[own, item] + linked[own, item] * weight * np.float32(scale)
