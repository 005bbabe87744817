"""The method of Tacchini et al. (RecSys 2015): those whose pictures are nearest get to vote."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from firstspin.arrays import Codes, Numbers, Ragged, Scores

if TYPE_CHECKING:
    from firstspin.pictures import Descriptor

NEIGHBORS = 250
_DISTANCES_AT_ONCE = 1 << 18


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
    return [None, *running_guesses(neighbor_groups)][-1]


def running_guesses(neighbor_groups: Iterable[str | None]) -> Iterator[str | None]:
    """The guess after each neighbor has voted."""
    standings: dict[str, tuple[int, int]] = {}
    leader = None
    for rank, group in enumerate(neighbor_groups):
        if group is not None:
            count, nearness = standings.get(group, (0, -rank))
            standings[group] = count + 1, nearness
            if leader is None or standings[group] > standings[leader]:
                leader = group
        yield leader


def nearest(
    descriptor: "Descriptor", codes: Codes, users: Numbers, among: Numbers, k: int
) -> Numbers:
    """(users, k) the rows of `codes` nearest to each of `users`, for any descriptor's distance.

    Neighbors come from `among`, nearest first, ties by lower row, never the user themself. There
    are fewer than `k` columns if there are too few.
    """
    k = min(k, len(among) - int(np.isin(users, among).any()))
    found = np.empty((len(users), k), np.int32)
    candidates = codes[among]
    step = max(32, _DISTANCES_AT_ONCE // len(among))
    for start in range(0, len(users), step):
        batch = users[start : start + step]
        distances = descriptor.distances(codes[batch], candidates)
        distances[batch[:, None] == among] = np.inf
        # The bits of positive floats sort as the floats do, which leaves room for the row.
        keys = distances.view(np.int32).astype(np.int64) << 32 | among
        keys.partition(k - 1)
        found[start : start + step] = np.sort(keys[:, :k]) & 0xFFFFFFFF
    return found
