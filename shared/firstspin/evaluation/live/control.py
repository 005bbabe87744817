"""Compares the users who were given the recommender with those who were given the chart."""

import math

from firstspin.evaluation.intervals import Estimate


def difference_between(ours: Estimate, theirs: Estimate) -> Estimate:
    """The groups are different people, so their errors add in quadrature.

    >>> print(difference_between(Estimate(0.7, 0.67, 0.73), Estimate(0.5, 0.46, 0.54)))
    0.200 [0.150, 0.250]
    """
    difference = ours.value - theirs.value
    low = difference - math.hypot(ours.value - ours.low, theirs.high - theirs.value)
    high = difference + math.hypot(ours.high - ours.value, theirs.value - theirs.low)
    return Estimate(difference, low, high)


def bounds(estimate: Estimate) -> tuple[float, float] | tuple[None, None]:
    """The ends of an estimate's interval, or two Nones if it has no interval."""
    if math.isfinite(estimate.low) and math.isfinite(estimate.high):
        return estimate.low, estimate.high
    return None, None
