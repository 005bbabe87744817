"""Bayesian personalised ranking: a liked item should score above one that is not."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import expit

from firstspin.arrays import Scores
from firstspin.models.evidence import Community, Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.protocol import Model

FACTORS = 63  # and a bias
LEARNING_RATE = 0.05
RIDGE = 0.01
EPOCHS = 100
RIVALS = 256  # stand in, at a fold-in, for all the items not liked
FOLD_IN_STEPS = 5
FOLD_IN_RATE = 1.2


@dataclass(frozen=True, eq=False)
class Bpr(Model):
    """Fitted by implicit, which cannot fold a listener in, so that is done here."""

    vectors: Scores  # (items, factors + 1); the last column is the bias
    rivals: Scores  # the vectors of some items, drawn as the fit draws them: by their fans

    @classmethod
    def fit(cls, interactions: Interactions, seed: int = 0) -> Self:
        from implicit.cpu.bpr import BayesianPersonalizedRanking

        model = BayesianPersonalizedRanking(
            FACTORS, LEARNING_RATE, RIDGE, iterations=EPOCHS, num_threads=1, random_state=seed
        )
        model.fit(csr_matrix(interactions.likes), show_progress=False)
        rivals = np.random.default_rng(seed).choice(interactions.likes.indices, RIVALS)
        return cls(model.item_factors, model.item_factors[rivals])

    def scores(self, evidence: Evidence, community: Community) -> Scores:
        """A few steps up BPR's own objective, with the items held still."""
        if not len(evidence.liked):
            return np.zeros(len(self.vectors), np.float32)
        liked = self.vectors[evidence.liked]
        listener = np.zeros(FACTORS + 1, np.float32)
        listener[-1] = 1
        for _ in range(FOLD_IN_STEPS):
            wrong = expit(self.rivals @ listener - (liked @ listener)[:, None])
            slope = (wrong.sum(axis=1) @ liked - wrong.sum(axis=0) @ self.rivals) / wrong.size
            listener[:-1] += FOLD_IN_RATE * slope[:-1]
        return np.asarray(self.vectors @ listener)
