"""Which artists to offer a newcomer, so that their picks tell most about them.

A sample of other listeners stands in for who the newcomer may be. Those who agree with the picks
and passes so far count for more. Each place on a screen goes to the artist whose pick would do most
for these listeners' lists, and those whom it reaches count for less when the next place is filled.
So a first screen spreads over all tastes, and a later one closes in on the newcomer's.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from firstspin.arrays import Numbers, Ragged, Scores, numbers
from firstspin.models.evidence import Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.ranking import top

SAMPLE_LISTENERS = 3_000
MAX_CANDIDATES = 1_000
MIN_FANS = 2  # so that no candidate is one person's like
SHORTLIST = 100  # the likeliest picks, beyond a screen's own size, whose worth is worked out

ALIKE = 60  # the listeners who help to guess what else one of the sample may like
BORROWED = 0.6  # their say, beside that listener's own likes
OVERLOOKED = 0.5  # the chance of passing over an artist that one likes
STRAY_PICKS = 0.2  # one who does not like an artist picks it this often, times its share of fans
MIN_LEADERS = 10  # so many share the greatest weight, so that no one person's likes fill a screen

LIST_LENGTH = 20  # a pick's worth is the hits that it adds to a list of this length
FIRST_PICK_BONUS = 5.0  # in hits: any first pick shows where to look next
LATER_PICK_BONUS = 0.5


@dataclass(frozen=True, eq=False)
class ListenerSample:
    """Some listeners' tastes in the artists that most of them like. It names no listener.

    Here most listeners like the artists 0 and 1, and the rest like 2 and 3:

    >>> sample = ListenerSample.of(Ragged.of([[0, 1]] * 30 + [[2, 3]] * 20))
    >>> fans, welcome = numbers([30, 30, 20, 20]), np.ones(4, bool)
    >>> sample.screen(Evidence(), numbers(), np.float32(fans), fans, welcome, n=2).tolist()
    [0, 2]
    >>> fan = Evidence(picked=numbers([2]))
    >>> sample.screen(fan, numbers([2]), np.float32(fans), fans, welcome, n=1).tolist()
    [3]
    """

    candidates: Numbers  # artists, in ascending order
    chances: Scores  # (candidates, listeners) that the listener likes the candidate
    hits: Scores  # (candidates, listeners) in the list that the candidate's fans would vote for

    @classmethod
    def of(cls, likes: Ragged) -> Self:
        """From a row of liked artists for each of at most SAMPLE_LISTENERS listeners."""
        fans = numbers(np.bincount(likes.values))
        candidates = np.sort(top(fans, fans, MAX_CANDIDATES, fans >= MIN_FANS))
        is_candidate = np.isin(likes.values, candidates)
        listeners = np.repeat(np.arange(len(likes)), likes.lengths)[is_candidate]
        liked = np.zeros((len(candidates), len(likes)), np.float32)
        liked[candidates.searchsorted(likes.values[is_candidate]), listeners] = 1
        chances = _chances(liked)
        lists = _strongest(liked @ liked.T, LIST_LENGTH) > 0
        return cls(candidates, chances, lists @ liked)

    @classmethod
    def drawn_from(cls, table: Interactions, seed: int) -> Self:
        listeners = np.random.default_rng(seed).permutation(
            np.diff(table.likes.indptr).nonzero()[0]
        )
        return cls.of(table.likes_of(listeners[:SAMPLE_LISTENERS]))

    def screen(
        self,
        evidence: Evidence,
        seen: Numbers,
        scores: Scores,
        fans: Numbers,
        welcome: NDArray[np.bool_],
        n: int,
    ) -> Numbers:
        """Up to `n` welcome artists that the listener has not seen, picked, liked or disliked.

        `scores`, `fans` and `welcome` have an entry for every artist. The scores are the ranker's
        for this listener, and bring in their picture, their plays and their rarer picks.
        """
        favoured = np.union1d(evidence.picked, evidence.liked)
        passed = np.setdiff1d(np.union1d(seen, evidence.disliked), favoured)
        allowed = welcome.copy()
        for known in favoured, passed:
            allowed[known[known < len(allowed)]] = False

        chosen = self._choose(favoured, passed, scores, fans, allowed, n)
        if len(chosen) == n:
            return chosen
        # A young radio has too few listeners to fill a screen, but it may have a catalogue.
        allowed[chosen] = False
        return np.concatenate([chosen, top(scores, fans, n - len(chosen), allowed)])

    def _choose(
        self,
        favoured: Numbers,
        passed: Numbers,
        scores: Scores,
        fans: Numbers,
        allowed: NDArray[np.bool_],
        n: int,
    ) -> Numbers:
        artists = self.candidates[self.candidates < len(fans)]  # the sample may be the newer
        is_favoured = np.isin(self.candidates, favoured)
        weights = self._weights(is_favoured, np.isin(self.candidates, passed))
        # The weights already follow picks among the candidates, so each lessens the ranker's say.
        lift = (scores[artists] / np.maximum(fans[artists], 1)) ** (1 / (1 + is_favoured.sum()))
        likelihood = np.asarray(lift * (self.chances[: len(artists)] @ weights), np.float32)
        shortlist = top(likelihood, fans[artists], n + SHORTLIST, allowed[artists])

        present_list = top(scores[artists], fans[artists], LIST_LENGTH)
        gained = np.maximum(self.hits[shortlist] - self.chances[present_list].sum(axis=0), 0)
        gained += LATER_PICK_BONUS if len(favoured) else FIRST_PICK_BONUS
        worth = self.chances[shortlist] * gained
        return artists[self._cover(shortlist, worth, lift[shortlist], weights, n)]

    def _weights(self, is_favoured: NDArray[np.bool_], is_passed: NDArray[np.bool_]) -> Scores:
        """(listeners,) from 0 to 1: how likely each would be to pick and pass as this one did."""
        picked = self.chances[is_favoured]
        strays = STRAY_PICKS * picked.sum(axis=1, keepdims=True) / max(picked.shape[1], 1)
        logs = np.log(picked + strays).sum(axis=0)
        logs += np.log(1 - (1 - OVERLOOKED) * self.chances[is_passed]).sum(axis=0)
        leading = np.sort(logs)[-MIN_LEADERS:].min(initial=np.inf)
        # The floor keeps out denormal numbers, which are very slow to multiply.
        return np.asarray(np.exp((logs - leading).clip(-30, 0)))

    def _cover(
        self, shortlist: Numbers, worth: Scores, lift: Scores, weights: Scores, n: int
    ) -> Numbers:
        """Up to `n` of the shortlist, each the most worth to those whom the others may miss."""
        chosen: list[int] = []
        for _ in range(min(n, len(shortlist))):
            gains = lift * (worth @ weights)
            gains[chosen] = -1
            chosen.append(int(gains.argmax()))
            weights = weights * (1 - (1 - OVERLOOKED) * self.chances[shortlist[chosen[-1]]])
        return shortlist[chosen]


def _chances(liked: Scores) -> Scores:
    """A sample is small, so each listener's likes are blended with those of the most alike."""
    tastes = liked / liked.sum(axis=1, keepdims=True) ** 0.25  # a rare artist says more
    tastes /= np.linalg.norm(tastes, axis=0).clip(min=1e-9)
    says = _strongest(tastes.T @ tastes, ALIKE) ** 2
    says /= says.sum(axis=1, keepdims=True).clip(min=1e-9)
    return np.asarray((1 - BORROWED) * liked + BORROWED * (liked @ says.T), np.float32)


def _strongest(links: Scores, most: int) -> Scores:
    """A square matrix with only the `most` greatest entries of each row, and no diagonal."""
    np.fill_diagonal(links, 0)
    if most < len(links):
        np.put_along_axis(links, np.argpartition(links, -most)[:, :-most], 0, axis=1)
    return links
