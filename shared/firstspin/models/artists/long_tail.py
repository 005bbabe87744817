"""Head, body and tail, and places in a list that are kept for some artists."""

import math

import numpy as np
from numpy.typing import NDArray

from firstspin.arrays import Numbers, numbers

HEAD, BODY, TAIL = range(3)


def thirds(fans: Numbers) -> NDArray[np.int8]:
    """(artists,) HEAD, BODY or TAIL. Each holds about a third of all likes.

    Artists with equally many fans stay together, in the lower third if they straddle two. So the
    tail is never empty, even where most artists have one fan.

    >>> thirds(np.int32([1, 6, 3, 0, 3, 1, 2, 2])).tolist()
    [2, 0, 1, 2, 1, 2, 2, 2]
    """
    artists_with = np.bincount(fans, minlength=1)
    likes = artists_with * np.arange(len(artists_with))
    likes_below = np.cumsum(likes) - likes
    third: NDArray[np.int8] = (TAIL - 3 * likes_below // max(likes.sum(), 1)).astype(np.int8)
    return third[fans]


def reserve(ranked: Numbers, reserved: Numbers, share: float, n: int) -> Numbers:
    """The first `n` of `ranked`, with evenly spread places given to the best of `reserved`.

    The first k items hold at least `share` × k reserved ones, rounded, as long as those last.
    A longer `n` only adds to the end, so pages never overlap. Pass the best `n` of each list.

    >>> reserve(np.int32([1, 2, 3, 4, 5, 6]), np.int32([8, 9]), share=0.25, n=7).tolist()
    [1, 8, 2, 3, 4, 9, 5]
    """
    merged: dict[int, None] = {}
    ordinary_left = (artist for artist in ranked.tolist() if artist not in merged)
    reserved_left = (artist for artist in reserved.tolist() if artist not in merged)
    given = 0
    for place in range(1, n + 1):
        owed = given < math.floor(share * place + 0.5)
        first, second = (reserved_left, ordinary_left) if owed else (ordinary_left, reserved_left)
        if (artist := next(first, None)) is None and (artist := next(second, None)) is None:
            break
        merged[artist] = None
        given += owed
    return numbers(list(merged))
