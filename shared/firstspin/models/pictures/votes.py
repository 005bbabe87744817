"""How far the picture-neighbors' likes lie from the chart, with the nearer counting for more."""

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from firstspin.arrays import Numbers, Ragged, Scores
from firstspin.models.interactions import Weights
from firstspin.models.pictures.neighbors import NEIGHBORS

_LUCK_MARGIN = 1.25  # neighbors drawn at random stray this much more than usual once in 100 times


def vote_shifts(neighbor_likes: Ragged, chart: Scores) -> Scores:
    """(artists,) the neighbors' weighted share of likes, less the chart's.

    >>> vote_shifts(Ragged.of([[1]] * 250), chart=np.float32([0.5, 0.25])).round(2).tolist()
    [-0.5, 0.75]
    """
    shifts: Scores = _shifts(neighbor_likes.values, neighbor_likes.lengths, chart)
    return shifts


def vote_shifts_of_many(neighbors: Numbers, likes: Weights, charts: Scores) -> Scores:
    """(users, artists) the same, where `neighbors` (users, k) names rows of `likes`."""
    users, k = neighbors.shape
    weights = _weights(np.ones(k, np.int32))
    ballots = csr_array(
        (np.tile(weights, users), neighbors.ravel(), np.arange(users + 1) * k),
        shape=(users, likes.shape[0]),
    )
    return np.asarray((ballots @ likes).toarray() - weights.sum() * charts, np.float32)


def share_beyond_luck(
    shifts: Scores, neighbor_likes: Ragged, chart: Scores, listeners: int
) -> float:
    """How much of `shifts` neighbors drawn at random would not show, from 0 to 1 (James–Stein)."""
    weights = _weights(neighbor_likes.lengths)
    spread_of_draw = max(0, weights @ weights - weights.sum() ** 2 / listeners)
    by_luck = _LUCK_MARGIN * spread_of_draw * (chart @ (1 - chart))
    seen = shifts @ shifts
    return float(1 - by_luck / seen) if seen > by_luck > 0 else 0.0


@njit(cache=True)
def _weights(lengths: Numbers) -> Scores:
    """A full neighborhood's add up to 1. A neighbor with no likes has no say."""
    by_rank = 1 / np.sqrt(np.arange(max(len(lengths), NEIGHBORS)) + 10)
    weights: Scores = (by_rank[: len(lengths)] / by_rank.sum() * (lengths > 0)).astype(np.float32)
    return weights


@njit(cache=True, nogil=True)
def _shifts(artists: Numbers, lengths: Numbers, chart: Scores) -> Scores:
    weights = _weights(lengths)
    shifts: Scores = chart * -weights.sum()
    start = 0
    for neighbor, weight in enumerate(weights):
        for artist in artists[start : start + lengths[neighbor]]:
            if artist < len(chart):  # else newer than the caller's chart
                shifts[np.uint32(artist)] += weight
        start += lengths[neighbor]
    return shifts
