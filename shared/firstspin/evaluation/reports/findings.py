"""Words for a report's opening sentence."""

from firstspin.evaluation.intervals import Estimate


def compared(gap: Estimate) -> str:
    """What a difference or a gain shows. It claims no more than its interval does.

    >>> compared(Estimate(0.03, 0.01, 0.05)), compared(Estimate(0.03, -0.01, 0.07))
    ('above', 'not clearly different from')
    """
    if gap.low > 0:
        return "above"
    return "below" if gap.high < 0 else "not clearly different from"
