"""Truncated SVD of the likes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse.linalg import svds

from firstspin.arrays import Scores
from firstspin.models.evidence import Community, Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.protocol import Model

ITEMS_PER_AXIS = 1_000
LEAST_RANK, MOST_RANK = 8, 64


@dataclass(frozen=True, eq=False)
class Svd(Model):
    """Scores are the listener's likes, projected on the leading singular vectors."""

    vectors: Scores  # (items, rank)

    @classmethod
    def fit(cls, interactions: Interactions, seed: int = 0) -> Self:
        wanted = np.count_nonzero(interactions.community.fans) // ITEMS_PER_AXIS
        # Near full rank the projection would give back the listener's likes and nothing else.
        rank = min(max(int(wanted), LEAST_RANK), MOST_RANK, min(interactions.shape) // 8)
        if not rank or not interactions.likes.nnz:
            return cls(np.zeros((interactions.shape[1], 0), np.float32))
        start = np.random.default_rng(seed).random(min(interactions.shape))
        _, _, axes = svds(interactions.likes.astype(np.float64), rank, v0=start)
        return cls(np.ascontiguousarray(axes.T, np.float32))

    def scores(self, evidence: Evidence, community: Community) -> Scores:
        return np.asarray(self.vectors @ self.vectors[evidence.liked].sum(axis=0))
