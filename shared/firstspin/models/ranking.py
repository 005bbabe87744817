"""From a score for every artist to a list."""

import heapq

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.arrays import Numbers, Scores

_BLOCK = 64
# A score's grade is its exponent and the next three bits, so those of one grade differ little.
_GRADE_BITS = 20
_GRADES = 1 << (31 - _GRADE_BITS)


def top(
    scores: Scores | Numbers, fans: Numbers, n: int, allowed: NDArray[np.bool_] | None = None
) -> Numbers:
    """The `n` best artists: by score, then by fans, then by lower number.

    All three arrays have one entry per artist. The list is shorter if fewer are allowed.

    >>> scores, fans = np.float32([0, 2, 0, 0]), np.int32([5, 1, 9, 5])
    >>> top(scores, fans, 3).tolist()
    [1, 2, 0]
    >>> top(scores, fans, 3, allowed=fans < 9).tolist()
    [1, 0, 3]
    """
    if len(fans) != len(scores) or (allowed is not None and len(allowed) != len(scores)):
        raise ValueError("scores, fans and allowed must have one entry per artist")
    best: Numbers = _top(scores, fans, n, allowed)
    return best


@njit(cache=True, nogil=True)
def among(ascending: Numbers, wanted: Numbers) -> Numbers:
    """Those of `ascending` that are wanted. It costs little however many they are.

    >>> among(np.int32([2, 5, 7]), np.int32([9, 7, 2, 7])).tolist()
    [2, 7]
    """
    is_wanted = np.zeros(len(ascending), np.bool_)
    for value in wanted:
        place = np.searchsorted(ascending, value)
        if place < len(ascending) and ascending[place] == value:
            is_wanted[place] = True
    return ascending[is_wanted]


def best_first(scores: Scores, most: int | None = None) -> NDArray[np.int64]:
    """The places of scores that are not negative, from the highest down. Ties keep their order.

    Such floats are in the order of their bits, and sorting integers is far faster than an argsort.

    >>> scores = np.float32([0, 2, 0, 3])
    >>> best_first(scores).tolist(), best_first(scores, most=3).tolist()
    ([3, 1, 0, 2], [3, 1, 0])
    """
    keys: NDArray[np.int64] = _keys(scores, len(scores) if most is None else most)
    keys.sort()
    return keys[:most] & 0xFFFFFFFF


@njit(cache=True, nogil=True)
def _keys(scores: Scores, most: int) -> NDArray[np.int64]:
    """Those of the `most` highest scores, and of some others that come close."""
    bits, least = scores.view(np.int32), np.iinfo(np.int32).min
    if most < len(scores):
        counts, grade = np.zeros(_GRADES, np.int32), _GRADES
        for own in bits:
            counts[np.uint32(max(own, 0) >> _GRADE_BITS)] += 1
        while most > 0:
            grade -= 1
            most -= counts[grade]
        least = grade << _GRADE_BITS if grade else least
    keys, found = np.empty(len(scores), np.int64), 0
    for place, own in enumerate(bits):
        keys[np.uint32(found)] = place - (np.int64(own) << 32)
        found += own >= least
    return keys[:found]


@njit(cache=True, nogil=True)
def _top(
    scores: Scores | Numbers, fans: Numbers, n: int, allowed: NDArray[np.bool_] | None
) -> Numbers:
    nobody = (np.float32(-np.inf), np.int32(-1), 1)
    heap = [nobody] * max(1, min(n, len(scores)))
    score_to_beat, fans_to_beat, _ = nobody
    for start in range(0, len(scores), _BLOCK):
        if start + _BLOCK <= len(scores) and not _reaches(scores, start, score_to_beat):
            continue
        for artist in range(start, min(start + _BLOCK, len(scores))):
            score = np.float32(scores[artist])
            if score < score_to_beat:
                continue
            beats = score > score_to_beat or (
                score == score_to_beat and fans[artist] > fans_to_beat
            )
            if beats and (allowed is None or allowed[artist]):
                heapq.heapreplace(heap, (score, np.int32(fans[artist]), -artist))
                score_to_beat, fans_to_beat, _ = heap[0]

    best = np.empty(len(heap), np.int32)
    for place in range(len(best) - 1, -1, -1):
        best[place] = -heapq.heappop(heap)[2]
    return best[best >= 0][: max(n, 0)]


@njit(cache=True, inline="always")
def _reaches(scores: Scores | Numbers, start: int, least: np.float32) -> bool:
    """Whether any score of a block does. With no branch, this is a few vector instructions."""
    found = False
    for place in range(_BLOCK):
        found |= bool(np.float32(scores[np.uint64(start + place)]) >= least)
    return found
