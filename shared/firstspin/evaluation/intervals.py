"""Means, paired differences and relative gains, with 95% intervals that resample users.

Each function takes one value per observation. Where a user has several, such as a list a day,
`users` says whose each is: they are not independent, and resampling them one by one would give
intervals that are too narrow. What cannot be computed, such as a gain over zero, is NaN.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 2_000
MAX_BUCKETS = 2_000  # more users are dealt into random buckets, which estimates the same spread


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure and its 95% interval. A format applies to all three.

    >>> f"{Estimate(0.03, 0.008, 0.052):+.1%}"
    '+3.0% [+0.8%, +5.2%]'
    """

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        if math.isnan(self.value):
            return "n/a"
        spec = spec or ".3f"
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"

    def __str__(self) -> str:
        return format(self)


def mean(values: ArrayLike, users: ArrayLike | None = None, seed: int = 0) -> Estimate:
    """The mean over observations.

    >>> print(mean([0, 1] * 50))
    0.500 [0.400, 0.600]
    """
    return _ratio(values, np.ones(np.shape(values)), users, seed)


def difference(
    ours: ArrayLike, baseline: ArrayLike, users: ArrayLike | None = None, seed: int = 0
) -> Estimate:
    """mean(ours) - mean(baseline), where both were scored on the same observations.

    >>> print(difference([2, 5, 9], [1, 4, 8]))
    1.000 [1.000, 1.000]
    """
    return mean(np.subtract(ours, baseline, dtype=np.float64), users, seed)


def gain(
    ours: ArrayLike, baseline: ArrayLike, users: ArrayLike | None = None, seed: int = 0
) -> Estimate:
    """mean(ours) / mean(baseline) - 1, where both were scored on the same observations.

    >>> f"{gain([11, 22, 55], [10, 20, 50]):+.0%}"
    '+10% [+10%, +10%]'
    """
    return _ratio(np.subtract(ours, baseline, dtype=np.float64), baseline, users, seed)


def _ratio(above: ArrayLike, below: ArrayLike, users: ArrayLike | None, seed: int) -> Estimate:
    """sum(above) / sum(below), with a percentile bootstrap."""
    above, below = np.asarray(above, np.float64), np.asarray(below, np.float64)
    if not below.sum():
        return Estimate(math.nan, math.nan, math.nan)
    owner = np.arange(len(above)) if users is None else np.unique(users, return_inverse=True)[1]
    bucket = np.random.default_rng(seed).permutation(owner.max() + 1)[owner] % MAX_BUCKETS
    above, below = np.bincount(bucket, above), np.bincount(bucket, below)
    value = float(above.sum() / below.sum())
    if len(above) == 1:  # one user shows nothing of how users differ
        return Estimate(value, math.nan, math.nan)

    drawn = _times_drawn(len(above), seed)
    with np.errstate(divide="ignore", invalid="ignore"):
        resampled = (drawn @ above) / (drawn @ below)
    low, high = np.nanquantile(resampled, [0.025, 0.975], method="nearest")
    return Estimate(value, float(low), float(high))


@lru_cache(maxsize=1)
def _times_drawn(buckets: int, seed: int) -> NDArray[np.float64]:
    """(RESAMPLES, buckets) how often each resample holds each bucket."""
    draws = np.random.default_rng(seed).integers(buckets, size=(RESAMPLES, buckets))
    return np.array([np.bincount(row, minlength=buckets) for row in draws], np.float64)
