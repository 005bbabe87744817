"""What a picture says about taste, trusted only as far as held-out listeners bear it out.

Two things move an artist away from its share of the chart: the picture-neighbors' votes, in which
the nearer count for more, and a learned map from the picture itself.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.sparse import csr_array

from firstspin.arrays import Codes, Numbers, Scores, numbers
from firstspin.models.evidence import Community, Evidence
from firstspin.models.interactions import Weights
from firstspin.models.picture_map import PictureMap, fit_map
from firstspin.models.picture_neighbors import NEIGHBORS, nearest
from firstspin.pictures import descriptor

UNTRAINED_VOTE_TRUST = 0.3
MIN_USERS = 20  # fewer can validate nothing
MAX_USERS = 20_000
MAX_HELD_OUT = 4_000
MIN_FANS = 5  # an artist's place in the map never rests on one person
MAX_ARTISTS = 2_000
MIN_STANDARD_ERRORS = 3
LEAST_SHARE = 0.1  # of its chart share: no picture rules an artist out


@dataclass(frozen=True, eq=False)
class PictureTaste:
    """Holds sums over many users, and nothing of any one.

    >>> from firstspin.arrays import Ragged
    >>> community = Community(fans=numbers([400, 300]), listeners=1000)
    >>> PictureTaste().scores(Evidence(), community)
    array([0.4, 0.3], dtype=float32)
    >>> among_fans_of_one = Evidence(neighbor_likes=Ragged.of([[1]] * 250))
    >>> PictureTaste().scores(among_fans_of_one, community).round(2)
    array([0.28, 0.51], dtype=float32)
    """

    descriptor_name: str = ""
    vote_trust: float = UNTRAINED_VOTE_TRUST  # 0 is the chart, 1 the neighbors alone
    map: PictureMap | None = None
    mapped_artists: Numbers = field(default_factory=numbers)

    def scores(self, evidence: Evidence, community: Community) -> Scores:
        """(artists,) the chance that this listener likes each, going by the picture alone."""
        voters = evidence.neighbor_likes
        shifts = self._shifts(evidence.picture)
        chances: Scores = _chances(
            community.fans,
            max(community.listeners, 1),
            voters.values,
            voters.lengths,
            self.vote_trust * _vote_weights(len(voters)),
            self.mapped_artists[: len(shifts)],
            shifts,
        )
        return chances

    def _shifts(self, picture: Codes | None) -> Scores:
        if self.map is not None and picture is not None:
            described_by = descriptor(self.descriptor_name)
            # Until the next fit, an operator's change of descriptor leaves the map behind.
            if len(picture) == described_by.length:
                return self.map.shifts(described_by.features(picture[None])[0])
        return np.empty(0, np.float32)

    @classmethod
    def fit(cls, descriptor_name: str, codes: Codes, likes: Weights, seed: int = 0) -> Self:
        """Learn from users with a usable avatar: `codes` (users, length), `likes` (users, artists).

        Where held-out users show no clear gain, the result is the chart.
        """
        users = np.flatnonzero(np.diff(likes.indptr))
        if len(users) < MIN_USERS:
            return cls(descriptor_name)
        users = np.random.default_rng(seed).permutation(users)[:MAX_USERS]
        codes, likes = codes[users], likes[users]
        fans = np.bincount(likes.indices)
        artists = numbers(np.sort(np.argsort(-fans, kind="stable")[:MAX_ARTISTS]))
        artists = artists[fans[artists] >= MIN_FANS]
        if not len(artists):
            return cls(descriptor_name, vote_trust=0.0)
        likes = csr_array(likes[:, artists], dtype=np.float32)

        learned, places = fit_map(descriptor(descriptor_name).features(codes), likes, seed)
        everyone = numbers(np.arange(len(users)))
        held_out = everyone[:MAX_HELD_OUT]
        neighbors = nearest(descriptor(descriptor_name), codes, held_out, everyone, NEIGHBORS)
        own = likes[held_out].toarray()
        chart = (likes.sum(axis=0) - own) / (len(users) - 1)
        vote_trust, map_trust = _trust(
            [_vote_shifts(neighbors, likes, chart), places[held_out] @ learned.directions],
            actual=own - chart,
        )
        if not map_trust:
            return cls(descriptor_name, min(vote_trust, 1.0))
        learned = replace(learned, weights=learned.weights * map_trust)
        return cls(descriptor_name, min(vote_trust, 1.0), learned, artists)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "descriptor_name": np.array(self.descriptor_name),
            "vote_trust": np.array(self.vote_trust),
            "mapped_artists": self.mapped_artists,
            **(vars(self.map) if self.map else {}),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        artists, learned = arrays["mapped_artists"], None
        if len(artists):
            learned = PictureMap(arrays["centre"], arrays["weights"], arrays["directions"])
        return cls(str(arrays["descriptor_name"]), float(arrays["vote_trust"]), learned, artists)


@njit(cache=True)
def _vote_weights(neighbors: int) -> Scores:
    """Nearest first. A full neighborhood's add up to 1; the chart stands in for missing ones."""
    weights = 1 / np.sqrt(np.arange(max(neighbors, NEIGHBORS), dtype=np.float32) + np.float32(10))
    return (weights[:neighbors] / weights.sum()).astype(np.float32)


@njit(cache=True, nogil=True)
def _chances(
    fans: Numbers,
    listeners: int,
    votes: Numbers,
    lengths: Numbers,
    weights: Scores,
    mapped_artists: Numbers,
    shifts: Scores,
) -> Scores:
    """The chart, votes and shifts, summed. Artists that `fans` does not know yet are left out."""
    chances = np.empty(len(fans), np.float32)
    left_to_chart = np.float32(max(0, 1 - weights[lengths > 0].sum()))
    for artist in range(len(fans)):
        chances[artist] = np.float32(fans[artist]) / np.float32(listeners) * left_to_chart
    start = 0
    for neighbor, length in enumerate(lengths):
        for artist in votes[start : start + length]:
            if artist < len(fans):
                chances[artist] += weights[neighbor]
        start += length
    for place, artist in enumerate(mapped_artists):
        if artist < len(fans) and fans[artist]:
            least = LEAST_SHARE * fans[artist] / listeners
            chances[artist] = min(max(chances[artist] + shifts[place], least), 1)
    return chances


def _vote_shifts(neighbors: Numbers, likes: Weights, chart: Scores) -> Scores:
    """(users, artists) how far fully trusted votes would move each user's chart."""
    users, k = neighbors.shape
    weights = _vote_weights(k)
    ballots = csr_array(
        (np.tile(weights, users), neighbors.ravel(), np.arange(users + 1) * k),
        shape=(users, likes.shape[0]),
    )
    return np.asarray((ballots @ likes).toarray() - weights.sum() * chart, np.float32)


def _trust(predicted: list[Scores], actual: Scores) -> list[float]:
    """The least-squares weight of each (users, artists) prediction; zeros if luck explains it."""
    agreement = np.stack([np.vecdot(shifts, actual) for shifts in predicted], dtype=np.float64)
    overlap = [[np.vecdot(a, b).sum(dtype=np.float64) for a in predicted] for b in predicted]
    root = np.linalg.cholesky(overlap + 1e-3 * np.eye(len(predicted)))
    trust = nnls(root.T, np.linalg.solve(root, agreement.sum(axis=1)))[0]

    by_user = trust @ agreement
    if by_user.mean() <= MIN_STANDARD_ERRORS * by_user.std() / len(by_user) ** 0.5:
        return [0.0] * len(predicted)
    return [float(weight) for weight in trust]
