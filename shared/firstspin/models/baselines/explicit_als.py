"""Alternating least squares on ratings, where an item not rated says nothing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from firstspin.arrays import Scores
from firstspin.models.evidence import Community, Evidence
from firstspin.models.interactions import Interactions, Weights
from firstspin.models.protocol import Model

FACTORS = 16
RIDGE = 10.0
BIAS_RIDGE = 25.0  # an item starts with this many average ratings
ITERATIONS = 8
ROWS_AT_ONCE = 4_096


@dataclass(frozen=True, eq=False)
class ExplicitAls(Model):
    """Predicts ratings, in standard deviations from their mean.

    A table without ratings has the logarithms of its playcounts stand in for them.
    """

    vectors: Scores  # (items, factors)
    biases: Scores  # (items,)
    lowest: float
    highest: float

    @classmethod
    def fit(cls, interactions: Interactions, seed: int = 0) -> Self:
        ratings = interactions.ratings
        if ratings is None or not ratings.nnz:
            ratings = interactions.plays.astype(np.float32).log1p()
        ratings = ratings.copy()
        ratings.data = (ratings.data - ratings.data.mean()) / (ratings.data.std() or 1)
        lowest, highest = np.quantile(ratings.data, [0.05, 0.95])

        raters = np.bincount(ratings.indices, minlength=ratings.shape[1])
        biases = (ratings.sum(axis=0) / (raters + BIAS_RIDGE)).astype(np.float32)
        ratings.data -= biases[ratings.indices]
        by_item = ratings.T.tocsr()
        vectors = np.random.default_rng(seed).standard_normal((len(biases), FACTORS), np.float32)
        for _ in range(ITERATIONS):
            vectors = _solve_rows(by_item, _solve_rows(ratings, vectors))
        return cls(vectors, biases, float(lowest), float(highest))

    def scores(self, evidence: Evidence, community: Community) -> Scores:
        """The listener's likes count as high ratings, and their dislikes as low ones."""
        rated = np.concatenate([evidence.liked, evidence.disliked])
        if not len(rated):
            return np.zeros_like(self.biases)
        ratings = np.repeat(
            [self.highest, self.lowest], [len(evidence.liked), len(evidence.disliked)]
        )
        listener = _solve(self.vectors[rated], ratings - self.biases[rated])
        return self.biases + self.vectors @ listener


def _solve_rows(ratings: Weights, others: Scores) -> Scores:
    """(rows, factors) Rows with equally many ratings are solved together."""
    lengths = np.diff(ratings.indptr)
    solved = np.zeros((len(lengths), FACTORS), np.float32)
    for length in np.unique(lengths[lengths > 0]):
        alike = np.flatnonzero(lengths == length)
        for rows in np.array_split(alike, len(alike) // ROWS_AT_ONCE + 1):
            cells = ratings.indptr[rows, None] + np.arange(length)
            solved[rows] = _solve(others[ratings.indices[cells]], ratings.data[cells])
    return solved


def _solve(vectors: Scores, ratings: Scores) -> Scores:
    """Ridge regression of (..., rated) ratings on (..., rated, factors) vectors."""
    gram = vectors.mT @ vectors + RIDGE * np.eye(FACTORS, dtype=np.float32)
    return np.linalg.solve(gram, vectors.mT @ ratings[..., None])[..., 0].astype(np.float32)
