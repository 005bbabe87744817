"""The ranker that serves: picture, picks, plays and likes, each as far as there is evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.arrays import NO_ROWS, Numbers, Ragged, Scores, numbers
from firstspin.models.artists.peers import peer_scores, peer_shares
from firstspin.models.artists.taste import Taste
from firstspin.models.artists.tastes import Tastes
from firstspin.models.artists.trained import Trained
from firstspin.models.evidence import Community, Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.pictures.taste import PictureTaste
from firstspin.models.protocol import Model
from firstspin.models.storing import part, within

PRIOR_WEIGHT = 0.2  # of the picture or the chart, beside one like; it falls as evidence grows
MINOR_REASON = 0.25  # a second reason must count at least this much of the first


@dataclass(frozen=True, eq=False)
class Hybrid(Model):
    """Scores every artist for one listener, who need not have been there at the fit.

    Before any fit it goes by `evidence.peer_likes`:

    >>> community = Community(fans=numbers([2, 2, 9, 0]), listeners=11)
    >>> fan = Evidence(liked=numbers([0]), peer_likes=Ragged.of([[0, 1], [0, 1]]))
    >>> int(Hybrid().scores(Evidence(), community).argmax())
    2
    >>> int(Hybrid().scores(fan, community).argmax())
    1
    >>> Hybrid().reasons(fan, numbers([1, 2]))
    [[0], []]
    """

    trained: Trained | None = None
    pictures: PictureTaste = field(default_factory=PictureTaste)
    tastes: Tastes = field(default_factory=Tastes)  # the kinds of listener, for the radio

    @classmethod
    def fit(
        cls, interactions: Interactions, pictures: PictureTaste | None = None, seed: int = 0
    ) -> Self:
        """Learn from everyone's playcounts and the artists' tags, on one thread."""
        has_data = interactions.likes.nnz or interactions.tagged.nnz
        trained = Trained.fit(interactions, seed) if has_data else None
        return cls(trained, pictures or PictureTaste(), Tastes.fit(interactions, seed))

    def wants_peers(self, evidence: Evidence) -> bool:
        """Whether the fit saw too little of the listener's artists to do without `peer_likes`."""
        return self.trained is None or not self.trained.knows_any(evidence.taste)

    def uses_picture(self, evidence: Evidence, community: Community) -> bool:
        """A picture that held-out listeners do not bear out leaves the chart as it is."""
        if not evidence.picture_counts:
            return False
        if self.pictures.vote_trust and len(evidence.neighbor_likes.values):
            return True
        by_picture = self.pictures.scores(evidence, community)
        return not np.array_equal(by_picture, self.pictures.scores(Evidence(), community))

    def scores(self, evidence: Evidence, community: Community) -> Scores:
        """(artists,) never negative; 0 for an artist with no fans and no link to the listener.

        An artist gains nothing from the listener's own plays, pick or like of it. Leaving out
        those they like or dislike is the caller's job.
        """
        taste = evidence.taste
        if not len(taste.artists):
            return self.pictures.scores(evidence, community)
        scores, latent = self._from_taste(taste, evidence.peer_likes, community.fans)
        prior: Scores | Numbers = community.fans
        if evidence.picture_counts:
            prior = self.pictures.scores(evidence, community)
        _blend(scores, latent, prior, PRIOR_WEIGHT / taste.amount)
        taste.cool(scores)
        return scores

    def reasons(self, evidence: Evidence, items: Numbers) -> list[list[int]]:
        taste = evidence.taste
        shares = np.zeros((len(taste.artists), len(items)), np.float32)
        if self.trained:
            self.trained.add_shares(taste, items, shares)
        if len(evidence.peer_likes):
            shares += peer_shares(evidence.peer_likes, taste, items)
        best, counts = _leading(shares, taste.artists, taste.weights, items)
        return [own[:count] for own, count in zip(best.tolist(), counts.tolist(), strict=True)]

    def similar(self, artist: int, community: Community, peer_likes: Ragged = NO_ROWS) -> Scores:
        """(artists,) how alike each is, with fame discounted; 0 for itself and the unrelated.

        Pass the likes of some of its fans where `wants_peers` says so of a listener who likes it.
        """
        taste = Evidence(liked=numbers([artist])).taste
        linked, latent = self._from_taste(taste, peer_likes, community.fans)
        is_linked = linked > 0
        linked[: len(latent)] += np.maximum(latent, 0)
        is_linked[artist : artist + 1] = False
        return np.asarray(is_linked * linked / (community.fans + 10.0) ** 0.25, np.float32)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        trained = self.trained.to_arrays() if self.trained else {}
        pictures, tastes = self.pictures.to_arrays(), self.tastes.to_arrays()
        return within("trained", trained) | within("pictures", pictures) | within("tastes", tastes)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        trained = part("trained", arrays)
        return cls(
            Trained.from_arrays(trained) if trained else None,
            PictureTaste.from_arrays(part("pictures", arrays)),
            Tastes.from_arrays(part("tastes", arrays)),
        )

    def _from_taste(self, taste: Taste, peer_likes: Ragged, fans: Numbers) -> tuple[Scores, Scores]:
        """Scores from direct links, and from the factors for as many artists as those cover."""
        if self.trained:
            linked, latent = self.trained.scores(taste, len(fans))
        else:
            linked, latent = np.zeros(len(fans), np.float32), np.zeros(0, np.float32)
        if len(peer_likes):
            linked += peer_scores(peer_likes, taste, fans)
        return linked, latent


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _blend(scores: Scores, latent: Scores, prior: Scores | Numbers, prior_weight: float) -> None:
    """Add the factors' scores and the prior, at any scale, to the direct links in `scores`."""
    zero, tiny = np.float32(0), np.float32(1e-30)
    for artist in range(len(latent)):
        # Without fans an artist's factors come from its tags, and count only if those are shared.
        linked, by_factors = scores[artist], latent[artist]
        through_tags = max(by_factors, zero) if linked > 0 else zero
        scores[artist] = linked + (by_factors if prior[artist] > 0 else through_tags)
    squares = tiny
    for artist in range(len(prior)):
        squares += np.float32(prior[artist]) * np.float32(prior[artist])
    scale = np.float32(prior_weight / np.sqrt(squares))
    for artist in range(len(scores)):
        # What speaks against an artist shrinks its prior, so no score falls to 0 or below.
        base, signal = scale * np.float32(prior[artist]), scores[artist]
        scores[artist] = max(signal, zero) + base * base / (base + max(-signal, tiny))


@njit(cache=True, nogil=True)
def _leading(
    shares: Scores, own: Numbers, weights: Scores, items: Numbers
) -> tuple[Numbers, Numbers]:
    """(items, 2) the own artists with the largest shares, and (items,) how many are reasons."""
    best, counts = np.zeros((len(items), 2), np.int32), np.zeros(len(items), np.int32)
    for j, item in enumerate(items):
        first = second = np.float32(0)
        for i, artist in enumerate(own):
            if shares[i, j] <= second or weights[i] < 0 or artist == item:
                continue
            if shares[i, j] > first:
                first, second = shares[i, j], first
                best[j, 0], best[j, 1] = artist, best[j, 0]
            else:
                second, best[j, 1] = shares[i, j], artist
        counts[j] = int(first > 0) + int(second > MINOR_REASON * first)
    return best, counts
