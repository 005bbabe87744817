"""The L1 distance between every two codes."""

import numpy as np
from numba import njit

from firstspin.arrays import Codes, Scores


@njit(cache=True, nogil=True)
def l1_distances(queries: Codes, codes: Codes) -> Scores:
    distances = np.empty((len(queries), len(codes)), np.float32)
    for q, query in enumerate(queries):
        for c, code in enumerate(codes):
            total = np.int32(0)
            for i in range(len(code)):
                gap = np.int32(np.int32(query[i]) - np.int32(code[i]))
                total = np.int32(total + np.int32(abs(gap)))
            distances[q, c] = total
    return distances
