"""The hits of picture-neighbors at every k, for the price of the largest.

Votes only grow with k. So a list is never ranked afresh: each vote can at most lift its own artist
over the list's weakest.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.arrays import Numbers
from firstspin.models.interactions import Weights

Keys = NDArray[np.int64]


def hits_by_k(likes: Weights, users: Numbers, neighbors: Numbers, n: int) -> Numbers:
    """(users, 1 + k) how many of a list of `n` each user likes, after 0, 1 … k neighbors voted.

    `likes` is everyone's, and `neighbors` (users, k) names its rows, nearest first. A user's own
    likes are taken out of the chart, so column 0 is the chart's result, leaving one out.
    """
    fans = np.bincount(likes.indices, minlength=likes.shape[1])
    chart = np.argsort(-fans, kind="stable")[: np.count_nonzero(fans)]
    # Numbered by chart place, the artists who get most votes share a few cache lines.
    place = np.empty(len(fans), np.uint32)
    place[chart] = np.arange(len(chart))
    # One integer orders artists as `ranking.top` does: by votes, fans and lower number.
    fan = len(fans)
    keys = fans[chart] * fan + (fan - 1 - chart)
    hits: Numbers = _sweep(
        likes.indptr, place[likes.indices], users, neighbors, keys, fan, min(n, len(chart))
    )
    return hits


@njit(cache=True, nogil=True)
def _sweep(
    starts: Numbers,
    artists: NDArray[np.uint32],
    users: Numbers,
    neighbors: Numbers,
    chart_keys: Keys,
    fan: int,
    n: int,
) -> Numbers:
    vote = chart_keys[0] + 1
    hits = np.empty((len(users), 1 + neighbors.shape[1]), np.int32)
    for row, user in enumerate(users):
        keys = chart_keys.copy()
        own = artists[starts[user] : starts[user + 1]]
        is_hit = np.zeros(len(keys), np.int8)
        for artist in own:
            keys[artist] -= fan
            is_hit[artist] = keys[artist] >= fan  # nobody can offer what nobody else likes

        listed = np.argsort(-keys[: n + len(own)])[:n]
        is_listed = np.zeros(len(keys), np.bool_)
        is_listed[listed] = True
        hits[row, 0] = total = is_hit[listed].sum()
        key_to_beat = 0  # may lag behind the weakest's key, which only grows
        for k, neighbor in enumerate(neighbors[row]):
            for artist in artists[starts[neighbor] : starts[neighbor + 1]]:
                keys[artist] += vote
                if (keys[artist] > key_to_beat) & (not is_listed[artist]):
                    slot = _weakest(listed, keys)
                    weakest = listed[slot]
                    key_to_beat = keys[weakest]
                    if keys[artist] > key_to_beat:
                        listed[slot] = artist
                        is_listed[artist], is_listed[weakest] = True, False
                        total += is_hit[artist] - is_hit[weakest]
            hits[row, 1 + k] = total
    return hits


@njit(cache=True, inline="always")
def _weakest(listed: NDArray[np.intp], keys: Keys) -> int:
    weakest, lowest = 0, keys[listed[0]]
    for slot, artist in enumerate(listed):
        if keys[artist] < lowest:
            weakest, lowest = slot, keys[artist]
    return weakest
