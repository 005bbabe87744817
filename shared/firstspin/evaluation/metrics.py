"""How good one list is. `hits` says of each place in it whether the listener likes that item."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firstspin.arrays import Scores


def precision(hits: ArrayLike, n: int) -> float:
    """The share of the first `n` places that hold a hit. An empty place is a miss.

    >>> precision([True, False, True], 4)
    0.5
    """
    return int(np.count_nonzero(np.asarray(hits)[:n])) / n


def r_precision(hits: ArrayLike, relevant: int) -> float:
    """Precision over as many places as there are hits to be had.

    >>> r_precision([True, False, True], relevant=2)
    0.5
    """
    return precision(hits, relevant)


def ndcg(hits: ArrayLike, relevant: int, n: int) -> float:
    """Hits in the first `n` places, each over log2(1 + place), as a share of the most possible.

    >>> round(ndcg([False, True], relevant=1, n=20), 3)
    0.631
    """
    gained = 1 / np.log2(np.flatnonzero(np.asarray(hits)[:n]) + 2)
    possible = 1 / np.log2(np.arange(min(relevant, n)) + 2)
    return float(gained.sum() / possible.sum())


def auc(relevant: Scores, others: Scores) -> NDArray[np.float64]:
    """For each relevant score, the share of the others that it beats. A tie counts half.

    >>> auc(np.float32([9, 2]), np.float32([1, 2, 3, 4])).tolist()
    [1.0, 0.375]
    """
    others = np.sort(others)
    beaten = others.searchsorted(relevant, "left") + others.searchsorted(relevant, "right")
    return beaten / (2.0 * len(others))
