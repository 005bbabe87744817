"""The two models that know nothing of the listener."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from firstspin.arrays import Scores
from firstspin.models.evidence import Community, Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.protocol import Model


@dataclass(frozen=True)
class Random(Model):
    draws: np.random.Generator

    @classmethod
    def fit(cls, interactions: Interactions, seed: int = 0) -> Self:
        return cls(np.random.default_rng(seed))

    def scores(self, evidence: Evidence, community: Community) -> Scores:
        return self.draws.random(len(community.fans), np.float32)


class Popular(Model):
    """The chart."""

    @classmethod
    def fit(cls, interactions: Interactions, seed: int = 0) -> Self:
        return cls()

    def scores(self, evidence: Evidence, community: Community) -> Scores:
        return community.fans.astype(np.float32)

    def uses_taste(self, evidence: Evidence) -> bool:
        return False
