"""The exact search: L1 distances between rows of bytes."""

import numpy as np
from numba import njit

from firstspin.arrays import Codes, Numbers


@njit(cache=True, inline="always")
def _distance(codes: Codes, row: int, code: Codes) -> np.int32:
    # LLVM turns this loop into psadbw only when every intermediate is an int32.
    total = np.int32(0)
    for i in range(len(code)):
        difference = np.int32(np.int32(codes[row, i]) - np.int32(code[i]))
        total = np.int32(total + np.int32(abs(difference)))
    return total


@njit(cache=True, nogil=True)
def nearest_rows(
    codes: Codes, code: Codes, count: int, proposed: Numbers, scan_from: int
) -> tuple[Numbers, Numbers]:
    """The `count` nearest of the `proposed` rows and of every row from `scan_from` on.

    Returns rows and distances, nearest first. Rows that tie with the last are all included.
    """
    total = len(proposed) + len(codes) - scan_from
    distances = np.empty(total, np.int32)
    rows = np.concatenate((proposed, np.arange(scan_from, len(codes)).astype(np.int32)))
    for i in range(total):
        distances[i] = _distance(codes, rows[i], code)
    if total > count:
        within = distances <= np.partition(distances, count - 1)[count - 1]
        rows, distances = rows[within], distances[within]
    order = np.argsort(distances)
    return rows[order], distances[order]
