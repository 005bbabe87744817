"""A linear map from a picture's features to taste: ridge regression of reduced rank."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from firstspin.arrays import Scores
from firstspin.models.interactions import Weights

DIRECTIONS = 24
PENALTIES = 2.0 ** np.arange(-1, 10)  # in units of the features' total variance
_POWER_ITERATIONS = 8


@dataclass(frozen=True, eq=False)
class PictureMap:
    centre: Scores  # (features,) the mean picture
    weights: Scores  # (features, directions)
    directions: Scores  # (directions, artists) the main ways in which tastes differ

    def shifts(self, features: Scores) -> Scores:
        """(…, features) → (…, artists): how much likelier than on average each like is."""
        return (features - self.centre) @ self.weights @ self.directions


def fit_map(features: Scores, likes: Weights, seed: int) -> tuple[PictureMap, Scores]:
    """The map, and each user's place along its directions as it is predicted without that user.

    `features` is (users, features) and `likes` (users, artists). The penalty is the one whose
    predictions come closest.
    """
    shares: Scores = likes.mean(axis=0)
    directions = _main_directions(likes, shares, seed)
    tastes = likes @ directions.T - shares @ directions.T
    centre = features.mean(axis=0)
    weights, held_out = min(
        _ridges(features - centre, tastes), key=lambda fit: np.square(fit[1] - tastes).sum()
    )
    return PictureMap(centre, weights, directions), held_out


def _main_directions(likes: Weights, shares: Scores, seed: int) -> Scores:
    """(directions, artists) the principal components of the likes, which stay sparse."""
    size = len(shares), min(2 * DIRECTIONS, len(shares))
    basis = np.random.default_rng(seed).standard_normal(size, np.float32)
    for _ in range(_POWER_ITERATIONS):
        basis = np.linalg.qr(likes.T @ (likes @ basis - shares @ basis)).Q
    turn = np.linalg.svd(likes @ basis - shares @ basis, full_matrices=False).Vh
    return np.asarray(turn[:DIRECTIONS] @ basis.T, np.float32)


def _ridges(centred: Scores, tastes: Scores) -> Iterator[tuple[Scores, Scores]]:
    """For each penalty, the weights and the leave-one-out predictions, both in closed form."""
    users = len(centred)
    spreads, axes = linalg.eigh(centred.T @ centred, driver="evd")
    spreads = spreads.clip(0)[:, None]
    rotated = centred @ axes
    squares, covariance = np.square(rotated), rotated.T @ tastes
    # A lesser direction of taste is harder to learn, so it is held closer to zero.
    variance = tastes.var(axis=0) + 1e-9
    unit = (spreads.sum() / users + 1e-9) * variance.max() / variance
    for penalty in PENALTIES.tolist():
        damping = 1 / (spreads + penalty * unit)
        weights = damping * covariance
        leverage = squares @ damping + 1 / users
        missed_by = (tastes - rotated @ weights) / (1 - leverage)
        yield axes @ weights, tastes * (users / (users - 1)) - missed_by
