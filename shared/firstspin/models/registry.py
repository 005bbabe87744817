"""Every model, by name, behind one interface."""

from functools import partial
from typing import Protocol

from firstspin.arrays import Scores
from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.artists.tags import Tags
from firstspin.models.baselines.als import Als
from firstspin.models.baselines.bpr import Bpr
from firstspin.models.baselines.explicit_als import ExplicitAls
from firstspin.models.baselines.impersonal import Popular, Random
from firstspin.models.baselines.neighborhoods import ItemNeighbors, UserNeighbors
from firstspin.models.baselines.svd import Svd
from firstspin.models.evidence import Community, Evidence
from firstspin.models.interactions import Interactions


class Model(Protocol):
    def scores(self, evidence: Evidence, community: Community) -> Scores:
        """(items,) higher is better, for a listener whom the fit need not have seen.

        Where a model has nothing to go by its scores tie, and `ranking.top` gives the chart. Only
        the hybrid copes with items that are newer than its fit.
        """


class Fit(Protocol):
    def __call__(self, interactions: Interactions, /, *, seed: int) -> Model: ...


MODELS: dict[str, Fit] = {
    "random": Random.fit,
    "popular": Popular.fit,
    "content": Tags.fit,
    "user-user": UserNeighbors.fit,
    "item-item": ItemNeighbors.fit,
    "svd": Svd.fit,
    "explicit-als": ExplicitAls.fit,
    "als": Als.fit,
    "balanced-als": partial(Als.fit, balance=0.5),
    "bpr": Bpr.fit,
    "hybrid-untrained": lambda interactions, seed: Hybrid(),
    "hybrid": Hybrid.fit,
}
