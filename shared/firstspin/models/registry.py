"""Every model, by name, behind one interface."""

from functools import partial
from typing import Protocol

from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.artists.tags import Tags
from firstspin.models.baselines.als import Als
from firstspin.models.baselines.bpr import Bpr
from firstspin.models.baselines.explicit_als import ExplicitAls
from firstspin.models.baselines.impersonal import Popular, Random
from firstspin.models.baselines.neighborhoods import ItemNeighbors, UserNeighbors
from firstspin.models.baselines.svd import Svd
from firstspin.models.interactions import Interactions
from firstspin.models.protocol import Model

__all__ = ["MODELS", "Fit", "Model"]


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
