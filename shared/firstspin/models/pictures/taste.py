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

from firstspin.arrays import Codes, Numbers, Scores, numbers
from firstspin.models.evidence import Community, Evidence
from firstspin.models.interactions import Weights
from firstspin.models.pictures.linear_map import PictureMap, fit_map
from firstspin.models.pictures.neighbors import NEIGHBORS, nearest
from firstspin.models.pictures.votes import share_beyond_luck, vote_shifts, vote_shifts_of_many
from firstspin.pictures import descriptor

MIN_USERS = 100  # with fewer, a map that passes validation has mostly been lucky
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
    >>> among_others = Evidence(neighbor_likes=Ragged.of([[1], [0, 1]] * 125))
    >>> PictureTaste().scores(among_others, community).round(2)
    array([0.5, 1. ], dtype=float32)
    """

    descriptor_name: str = ""
    # 0 is the chart, 1 the neighbors alone. Before a fit, each neighborhood is judged by itself.
    vote_trust: float | None = None
    map: PictureMap | None = None
    mapped_artists: Numbers = field(default_factory=numbers)

    def scores(self, evidence: Evidence, community: Community) -> Scores:
        """(artists,) the chance that this listener likes each, going by the picture alone."""
        listeners = max(community.listeners, 1)
        chart = np.divide(community.fans, listeners, dtype=np.float32)
        chances = vote_shifts(evidence.neighbor_likes, chart)
        trust = self.vote_trust
        if trust is None:
            trust = share_beyond_luck(chances, evidence.neighbor_likes, chart, listeners)
        chances *= trust
        chances += chart
        if self.map and evidence.picture is not None:
            described_by = descriptor(self.descriptor_name)
            # Until the next fit, an operator's change of descriptor leaves the map behind.
            if len(evidence.picture) == described_by.length:
                shifts = self.map.shifts(described_by.features(evidence.picture[None])[0])
                _shift(chances, chart, self.mapped_artists, shifts)
        return chances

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
        likes = likes[:, artists].astype(np.float32)

        learned, places = fit_map(descriptor(descriptor_name).features(codes), likes, seed)
        everyone = numbers(np.arange(len(users)))
        held_out = everyone[:MAX_HELD_OUT]
        neighbors = nearest(descriptor(descriptor_name), codes, held_out, everyone, NEIGHBORS)
        own = likes[held_out].toarray()
        chart: Scores = np.divide(likes.sum(axis=0) - own, len(users) - 1, dtype=np.float32)
        vote_trust, map_trust = _trust(
            [vote_shifts_of_many(neighbors, likes, chart), places[held_out] @ learned.directions],
            actual=own - chart,
        )
        vote_trust = min(vote_trust, 1.0)
        if not map_trust:
            return cls(descriptor_name, vote_trust)
        learned = replace(learned, weights=learned.weights * map_trust)
        return cls(descriptor_name, vote_trust, learned, artists)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "descriptor_name": np.array(self.descriptor_name),
            "vote_trust": np.array([] if self.vote_trust is None else [self.vote_trust]),
            "mapped_artists": self.mapped_artists,
            **(vars(self.map) if self.map else {}),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        artists, learned = arrays["mapped_artists"], None
        if len(artists):
            learned = PictureMap(arrays["centre"], arrays["weights"], arrays["directions"])
        vote_trust = next(iter(arrays["vote_trust"].tolist()), None)
        return cls(str(arrays["descriptor_name"]), vote_trust, learned, artists)


@njit(cache=True, nogil=True)
def _shift(chances: Scores, chart: Scores, artists: Numbers, shifts: Scores) -> None:
    for place, artist in enumerate(artists):
        if artist < len(chart) and chart[artist]:  # an artist's last fan may have been erased
            shifted = chances[artist] + shifts[place]
            chances[artist] = min(max(shifted, LEAST_SHARE * chart[artist]), 1)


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
