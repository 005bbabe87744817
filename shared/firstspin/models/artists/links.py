"""Short weighted lists: from an artist to those its fans also like, and to and from tags."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from firstspin.arrays import Numbers, Scores, numbers
from firstspin.models.interactions import Weights

MOST_FANS_ASKED = 2_000  # a sample this large gives any share of fans to within about 1%
MOST_LIKES_ASKED = 1_000  # someone who likes more than this says little about any pair


@dataclass(frozen=True, eq=False)
class Links:
    """A sparse matrix with sorted rows, without scipy's cost per call."""

    starts: Numbers  # (sources + 1,)
    targets: Numbers
    strengths: Scores

    @classmethod
    def of(cls, matrix: Weights) -> Self:
        matrix = matrix.sorted_indices()
        return cls(numbers(matrix.indptr), numbers(matrix.indices), matrix.data.astype(np.float32))

    def spread(self, sources: Numbers, weights: Scores, scale: float, scores: Scores) -> None:
        """Add each source's row, times its weight and `scale`, to `scores`."""
        _spread(self.starts, self.targets, self.strengths, sources, weights, scale, scores)

    def between(self, sources: Numbers, targets: Numbers) -> Scores:
        """(sources, targets) the strength of each link, or 0."""
        block: Scores = _between(self.starts, self.targets, self.strengths, sources, targets)
        return block

    def lead_anywhere(self, sources: Numbers, weights: Scores) -> bool:
        """Whether a source of positive weight has a link."""
        return bool(_lead_anywhere(self.starts, sources, weights))

    def lengths(self, sources: Numbers) -> Numbers:
        return self.starts[sources + 1] - self.starts[sources]

    def __len__(self) -> int:
        return len(self.starts) - 1


def unit_rows(matrix: Weights) -> Weights:
    """A copy in which each row that has entries has norm 1."""
    matrix = matrix.astype(np.float32)
    matrix.eliminate_zeros()
    matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
    return matrix


def shared_fans(likes: Weights, most: int, at_least: int, seed: int) -> Weights:
    """(items, items) how many fans each item shares with its `most` closest, if `at_least`."""
    likes = likes[np.random.default_rng(seed).permutation(likes.shape[0])]
    fans = likes.T.tocsr()
    starts, targets, counts = _shared_fans(
        likes.indptr, likes.indices, fans.indptr, fans.indices, most, at_least
    )
    return csr_array((counts, targets, starts), shape=(likes.shape[1], likes.shape[1]))


@njit(cache=True, nogil=True)
def _shared_fans(
    like_starts: Numbers, likes: Numbers, fan_starts: Numbers, fans: Numbers, most: int, least: int
) -> tuple[Numbers, Numbers, Scores]:
    items = len(fan_starts) - 1
    starts = np.zeros(items + 1, np.int32)
    targets, counts = np.empty(items * most, np.int32), np.empty(items * most, np.float32)
    tally, met = np.zeros(items, np.float32), np.empty(items, np.int32)
    for item in range(items):
        found = 0
        asked = fans[fan_starts[item] : fan_starts[item + 1]][:MOST_FANS_ASKED]
        for fan in asked:
            theirs = likes[like_starts[fan] : like_starts[fan + 1]]
            for other in theirs[:: len(theirs) // MOST_LIKES_ASKED + 1]:
                if tally[other] == 0:
                    met[found] = other
                    found += 1
                tally[other] += 1
        tally[item] = 0
        others = met[:found][tally[met[:found]] >= least]
        others = others[np.argsort(-tally[others], kind="mergesort")[:most]]
        start = starts[item]
        starts[item + 1] = end = start + len(others)
        targets[start:end] = others
        counts[start:end] = tally[others] * (fan_starts[item + 1] - fan_starts[item]) / len(asked)
        tally[met[:found]] = 0
    return starts, targets[: starts[-1]].copy(), counts[: starts[-1]].copy()


@njit(cache=True, nogil=True)
def _spread(
    starts: Numbers,
    targets: Numbers,
    strengths: Scores,
    sources: Numbers,
    weights: Scores,
    scale: float,
    scores: Scores,
) -> None:
    for i, source in enumerate(sources):
        weight = np.float32(scale * weights[i])
        # Unsigned, so that numba need not allow for counting from the end.
        for link in range(np.uint32(starts[source]), np.uint32(starts[source + 1])):
            scores[np.uint32(targets[link])] += weight * strengths[link]


@njit(cache=True, nogil=True)
def _between(
    starts: Numbers, targets: Numbers, strengths: Scores, sources: Numbers, wanted: Numbers
) -> Scores:
    block = np.zeros((len(sources), len(wanted)), np.float32)
    places = np.empty(len(wanted), np.uint32)
    for i, source in enumerate(sources):
        row = targets[starts[source] : starts[source + 1]]
        places[:], left = 0, len(row)
        while left > 1:  # all the bisections in step, so that none waits for its last load
            half = np.uint32(left // 2)
            for j in range(len(wanted)):
                places[j] += half * np.uint32(row[places[j] + half] <= wanted[j])
            left -= left // 2
        for j in range(len(wanted) if left else 0):
            if row[places[j]] == wanted[j]:
                block[i, j] = strengths[starts[source] + places[j]]
    return block


@njit(cache=True)
def _lead_anywhere(starts: Numbers, sources: Numbers, weights: Scores) -> bool:
    return bool(((starts[sources + 1] > starts[sources]) & (weights > 0)).any())
