"""Alternating least squares on likes, plain or item-balanced."""

import numpy as np
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from firstspin.arrays import Numbers, Scores
from firstspin.models.interactions import Weights

CONFIDENCE = 9  # an average like counts this much more than an artist never played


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
