"""The method of Tacchini et al. (RecSys 2015): those whose pictures are nearest get to vote."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from firstspin.arrays import Ragged, Scores


def votes(neighbor_likes: Ragged, artists: int) -> Scores:
    """How many neighbors like each artist. Under `ranking.top`, no votes leave the chart.

    An artist numbered `artists` or higher is newer than the caller's chart, and is left out.

    >>> votes(Ragged.of([[0, 2], [2, 7]]), artists=4).tolist()
    [1.0, 0.0, 2.0, 0.0]
    """
    return np.bincount(neighbor_likes.values, minlength=artists)[:artists].astype(np.float32)


def guess_group(neighbor_groups: Iterable[str | None]) -> str | None:
    """The commonest known group among neighbors given nearest first. Ties go to the nearest.

    >>> guess_group([None, "soul", "metal", "metal", "soul", "pop"])
    'soul'
    >>> guess_group([None]) is None
    True
    """
    tally = Counter(group for group in neighbor_groups if group is not None)
    return max(tally, key=tally.__getitem__, default=None)
