"""What the two picture evaluations share: who is scored, the folds, and the form of the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from firstspin.arrays import Codes, Numbers
from firstspin.evaluation import intervals
from firstspin.evaluation.intervals import Estimate
from firstspin.evaluation.pictures.avatars import Avatars, Coverage
from firstspin.models.interactions import Weights
from firstspin.models.pictures.neighbors import nearest
from firstspin.models.pictures.taste import PictureTaste

FOLDS = 10
MAX_SCORED = 10_000
MAX_SWEPT = 10_000_000  # scored users × neighbors: every possible k, up to 3,000 users
# The numbers of neighbors at which a report's curve has a point.
CURVE_KS = (
    *(1, 2, 5, 10, 15, 25, 35, 50, 75),
    *range(100, 500, 50),
    *(500, 750),
    *range(1000, 3000, 500),
)

UserResults = NDArray[np.float64]  # one for each scored user


@dataclass(frozen=True)
class PanelFold:
    """Some of the scored users, and everyone whom a descriptor or a model may learn from."""

    places: list[int]  # in `Panel.scored`
    known: Numbers  # all other users who have a usable avatar
    codes: Codes  # everyone's


@dataclass(frozen=True)
class Panel:
    """The users who are scored, and their picture-neighbors. Numbers are rows of `users`."""

    avatars: Avatars
    users: Sequence[str]
    pictured: Numbers  # all who have a usable avatar
    scored: Numbers  # all of those, or a sample; in random order
    folds: list[PanelFold]
    neighbors: Numbers  # (scored, the largest k)
    k: int
    seed: int

    @classmethod
    def draw(cls, avatars: Avatars, users: Sequence[str], k: int, seed: int) -> Self:
        measures, pictured = avatars.of(users)
        scored = np.random.default_rng(seed).permutation(pictured)[:MAX_SCORED]
        largest_k = min(max(k, MAX_SWEPT // len(scored)), len(pictured) - 1)
        folds, neighbors = [], np.empty((len(scored), largest_k), np.int32)
        for places in np.array_split(np.arange(len(scored)), min(FOLDS, len(scored))):
            held_out = scored[places]
            known = np.setdiff1d(pictured, held_out)
            codes = avatars.descriptor.encode(measures, known, seed)
            folds.append(PanelFold(places.tolist(), known, codes))
            neighbors[places] = nearest(avatars.descriptor, codes, held_out, pictured, largest_k)
        return cls(avatars, users, pictured, scored, folds, neighbors, min(k, largest_k), seed)

    def fit(self, fold: PanelFold, likes: Weights) -> PictureTaste:
        """A model that has never seen the fold's users."""
        name = self.avatars.descriptor.name
        return PictureTaste.fit(name, fold.codes[fold.known], likes[fold.known], self.seed)


@dataclass(frozen=True)
class Point:
    """Picture-neighbors at one k."""

    k: int
    picture: Estimate
    gain: Estimate


@dataclass(frozen=True, eq=False)
class Study:
    """Every method's result for each of the same users."""

    metric: Literal["precision", "accuracy"]
    n: int  # the length of a list; 1 for the guess of a group
    panel: Panel
    picture_by_k: NDArray[np.float64]  # (scored, the largest k); column 0 is k = 1
    others: Mapping[str, UserResults]
    baseline: str  # which of `others` a gain is measured against

    @cached_property
    def coverage(self) -> Coverage:
        return self.panel.avatars.coverage(self.panel.users)

    @property
    def results(self) -> dict[str, UserResults]:
        return {"picture": self.picture_by_k[:, self.panel.k - 1], **self.others}

    def mean(self, results: UserResults) -> Estimate:
        return intervals.mean(results, seed=self.panel.seed)

    def gain(self, results: UserResults) -> Estimate:
        return intervals.gain(results, self.others[self.baseline], seed=self.panel.seed)

    @cached_property
    def curve(self) -> list[Point]:
        largest = self.picture_by_k.shape[1]
        ks = sorted({self.panel.k, largest, *(k for k in CURVE_KS if k < largest)})
        columns = {k: self.picture_by_k[:, k - 1] for k in ks}
        return [Point(k, self.mean(column), self.gain(column)) for k, column in columns.items()]

    def as_json(self) -> dict[str, Any]:
        means = {method: self.mean(results) for method, results in self.results.items()}
        return {
            "descriptor": self.panel.avatars.descriptor.name,
            "shuffled": self.panel.avatars.is_shuffled,
            "k": self.panel.k,
            "n": self.n,
            "users": self.coverage.total,
            "scored_users": len(self.panel.scored),
            "avatars": self.coverage,
            "share_without_usable_avatar": 1 - self.coverage.usable / self.coverage.total,
            self.metric: {method: estimate.value for method, estimate in means.items()},
            "intervals": means,
            "baseline": self.baseline,
            "gain": {m: self.gain(r) for m, r in self.results.items() if m != self.baseline},
            "curve": self.curve,
            "picture_by_k": self.picture_by_k.mean(axis=0).round(6).tolist(),
        }
