"""Kinds of listener, so that a few plays and skips can tell which kind a newcomer is."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from firstspin.arrays import Numbers, Scores, numbers
from firstspin.models.interactions import Interactions

MOST_KINDS = 64
USERS_A_KIND = 20
LEAST_MEMBERS = 5  # of a kind, and fans of an artist, so that neither stands for one person
MOST_USERS = 20_000
MOST_ARTISTS = 2_000
CHART_MEMBERS = 2.0  # each kind is drawn toward the chart, as if it had this many average members
TELLING_LIKES = 10  # a listener's likes are not independent, so more prove no more than these
ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Tastes:
    """A mixture of Bernoulli distributions over likes. It holds nothing by user.

    Here half of all listeners like artists 0 and 1, and the others 2 and 3. Whoever does not care
    for 0 is probably one of the others:

    >>> users, artists = np.arange(400) // 2, np.arange(400) % 4
    >>> tastes = Tastes.fit(Interactions.from_numbers(users, artists, np.full(400, 9)))
    >>> (tastes.lifts(numbers([0]), odds=np.float32([1 / 9]), optimism=0) > 1.5).tolist()
    [False, False, True, True]
    """

    artists: Numbers = field(default_factory=numbers)  # ascending; those with most fans
    shares: Scores = field(default_factory=lambda: np.zeros(0, np.float32))  # (kinds,) of listeners
    # (kinds, artists) the chance that a listener of the kind likes the artist
    chances: Scores = field(default_factory=lambda: np.zeros((0, 0), np.float32))

    @classmethod
    def fit(cls, interactions: Interactions, seed: int = 0) -> Self:
        """By expectation-maximisation. A community too small to have kinds gives an empty model."""
        fans = interactions.community.fans
        artists = numbers(np.sort(np.argsort(-fans, kind="stable")[:MOST_ARTISTS]))
        artists = artists[fans[artists] >= LEAST_MEMBERS]
        likes = interactions.likes[:, artists]
        users = np.random.default_rng(seed).permutation(np.flatnonzero(np.diff(likes.indptr)))
        likes = likes[users[:MOST_USERS]]
        kinds = min(MOST_KINDS, likes.shape[0] // USERS_A_KIND)
        if kinds < 2:
            return cls()

        chart = (likes.sum(axis=0) + 0.5) / (likes.shape[0] + 1)
        # Each kind begins around one listener.
        lengths = np.sqrt(np.diff(likes.indptr))
        cosines = (likes @ likes[:kinds].T).toarray() / np.outer(lengths, lengths[:kinds])
        belonging = softmax(15 * cosines, axis=1)
        sureness = np.minimum(TELLING_LIKES / np.diff(likes.indptr), 1)[:, None]
        for _ in range(ROUNDS):
            members = belonging.sum(axis=0)
            votes = (likes.T @ belonging).T + CHART_MEMBERS * chart
            chances = votes / (members[:, None] + CHART_MEMBERS)
            fit = likes @ np.log(chances / (1 - chances)).T + np.log1p(-chances).sum(axis=1)
            belonging = softmax(sureness * fit + np.log(members + 1e-3), axis=1)
        kept = members >= LEAST_MEMBERS
        shares = members[kept] / members[kept].sum()
        return cls(artists, shares.astype(np.float32), chances[kept].astype(np.float32, order="C"))

    def lifts(self, heard: Numbers, odds: Scores, optimism: float) -> Scores:
        """For each of `artists`, how many times likelier this listener is to like it than anyone.

        `odds` says how much likelier the listener's response to each of `heard` is from a fan.
        `optimism` adds that many standard deviations, which are large while the kind is in doubt.
        """
        if not len(self.artists):
            return np.zeros(0, np.float32)
        places = self.artists.searchsorted(heard).clip(max=len(self.artists) - 1)
        known = self.artists[places] == heard
        fit = np.log1p(self.chances[:, places[known]] * (odds[known] - 1)).sum(axis=1)
        belief = self.shares * np.exp(fit - fit.max())
        belief /= belief.sum()
        mean = belief @ self.chances
        spread = np.sqrt(np.maximum(belief @ self._squares - mean * mean, 0))
        return np.asarray((mean + optimism * spread) / self._chart, np.float32)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {part.name: getattr(self, part.name) for part in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """With no arrays, it is the empty model."""
        return cls(**arrays)

    @cached_property
    def _chart(self) -> Scores:
        return self.shares @ self.chances

    @cached_property
    def _squares(self) -> Scores:
        return self.chances * self.chances
