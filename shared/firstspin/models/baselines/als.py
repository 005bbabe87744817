"""Alternating least squares on likes, plain or item-balanced."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from firstspin.arrays import Numbers, Scores
from firstspin.models.evidence import Community, Evidence
from firstspin.models.interactions import Interactions, Weights
from firstspin.models.protocol import Model

CONFIDENCE = 9  # an average like counts this much more than an artist never played
FACTORS = 64
RIDGE_PER_FAN = 12.0  # of the average item: a ridge that suits dense data erases sparse data
MOST_RIDGE = 60.0


@dataclass(frozen=True, eq=False)
class Als(Model):
    """Implicit-feedback ALS. With a `balance` above 0, a like of an obscure item counts more."""

    vectors: Scores  # (items, factors)
    confidence: Scores  # (items,)
    gram: Scores  # (factors, factors) of all the vectors, with the ridge

    @classmethod
    def fit(cls, interactions: Interactions, seed: int = 0, balance: float = 0.0) -> Self:
        fans = interactions.community.fans
        confidence = confidences(fans, balance)
        ridge = min(MOST_RIDGE, RIDGE_PER_FAN * float(fans[fans > 0].mean()))
        likes = interactions.likes.copy()
        likes.data += confidence[likes.indices]
        vectors = factorise(likes, FACTORS, ridge, seed)
        return cls(vectors, confidence, vectors.T @ vectors + ridge * np.eye(FACTORS, dtype="f"))

    def scores(self, evidence: Evidence, community: Community) -> Scores:
        liked, extra = self.vectors[evidence.liked], self.confidence[evidence.liked]
        listener = np.linalg.solve(self.gram + liked.T * extra @ liked, (1 + extra) @ liked)
        return np.asarray(self.vectors @ listener, np.float32)


def confidences(fans: Numbers, balance: float) -> Scores:
    """(items,) the extra confidence in a like of each: the fewer its fans, the more.

    >>> confidences(np.int32([1, 4]), balance=0.5).tolist()
    [15.0, 7.5]
    """
    rarity = np.maximum(fans, 1.0) ** -balance
    average = rarity @ fans / fans.sum() if fans.any() else 1
    return np.asarray(CONFIDENCE * rarity / average, np.float32)


def factorise(
    confidence: Weights, factors: int, ridge: float, seed: int, iterations: int = 15
) -> Scores:
    """(items, factors), from each user's confidence in each item they like."""
    from implicit.cpu.als import AlternatingLeastSquares

    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(
            factors, ridge, iterations=iterations, num_threads=1, random_state=seed
        )
        model.fit(csr_matrix(confidence), show_progress=False)
    return np.asarray(model.item_factors)
