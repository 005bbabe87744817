"""A listener's evidence, boiled down to one weight for each of their artists."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.arrays import Numbers, Scores, numbers
from firstspin.listen_log import How

if TYPE_CHECKING:
    from firstspin.models.evidence import Evidence

MOST_FAVOURED = 200  # beyond these, more artists add time and hardly any information
MOST_DISLIKED = 50
PLAYS_EXPONENT = 0.25  # sixteen times the plays make a like count double
HALF_LIKE_PLAYS = 3.0  # this many plays, short of a like, count as half of one
DISLIKE = -0.25
SKIP = -0.03  # of an artist whom the listener has never played through
# People dislike and skip what they are offered, which is close to their taste. Unchecked, a few
# dislikes would cancel a like, so together they weigh at most this times the root of all the rest.
ALL_DISLIKES = 0.3

RADIO_WEIGHT = 0.5  # of a play that the radio chose, beside one that the listener chose
ALL_RADIO = 0.5  # where there are picks, all that the radio chose weighs at most this of the rest

RECENT_ROWS = 50  # of the log, which tell what the listener is into now
RECENT_SHARE = 0.6  # of the weight of all plays, which goes to those rows
HALF_RECENT_PLAYS = 10.0  # with this few plays in them, they get half of that share
# An artist with fewer plays than this, and none in those rows, was tried and dropped. Their score
# falls in proportion, to make room for new ones.
TRIAL_PLAYS = 3.0
_FADING = (0.99 ** np.arange(RECENT_ROWS)).astype(np.float32)  # of a row, by how far back it is
_SKIPPED = int(How.SKIPPED)

# What is summed up for each artist.
_PLAYS, _RADIO_PLAYS, _LIKED, _PICKED, _DISLIKED, _RECENT_PLAYS, _RECENT_SKIPS = range(7)


@dataclass(frozen=True, eq=False, slots=True)
class Taste:
    artists: Numbers  # ascending, without repeats
    weights: Scores  # 1 for a pick or a typical like; negative for a dislike or skips
    amount: float  # of evidence, in likes
    cooled: Numbers  # the artists whom the listener has skipped lately, or stopped playing
    warmth: Scores  # what is left of the score of each of those

    @classmethod
    def of(cls, evidence: "Evidence") -> "Taste":
        """Weigh the evidence. A dislike overrules all else about an artist.

        >>> from firstspin.models.evidence import Evidence
        >>> taste = Taste.of(Evidence(*map(np.int32, ([4, 7], [3, 9], [7], [2]))))
        >>> taste.artists.tolist(), taste.weights.tolist(), taste.amount
        ([2, 4, 7], [1.0, 0.5, 1.0], 2.5)
        """
        played, recent = evidence.played, evidence.log[-RECENT_ROWS:]
        if len(played) != len(evidence.plays) or len(evidence.radio_plays) not in (0, len(played)):
            raise ValueError("each played artist needs its playcount")
        parts = played, evidence.liked, evidence.picked, evidence.disliked, recent["artist"]
        mentions = np.concatenate(parts, dtype=np.int32)
        artists, sums = _sum_up(
            mentions,
            mentions.argsort(kind="stable"),
            numbers(evidence.plays),
            numbers(evidence.radio_plays),
            (len(evidence.liked), len(evidence.picked), len(evidence.disliked)),
            recent["how"].copy(),
        )
        weights, cooled, warmth = _weigh(artists, sums, len(recent) == RECENT_ROWS)
        return cls(*_bounded(artists, weights, np.sort(weights), sums), cooled, warmth)

    @lru_cache(maxsize=1)  # noqa: B019 - the same object again, whose fold-in is kept
    def below(self, artists: int) -> "Taste":
        """Without the artists numbered this or higher, who are newer than a model or a chart."""
        if not len(self.artists) or self.artists[-1] < artists:
            return self
        known = self.artists.searchsorted(artists)
        own, weights = self.artists[:known], self.weights[:known]
        return Taste(own, weights, self.amount, self.cooled, self.warmth)

    def cool(self, scores: Scores) -> None:
        """Lower the scores of the cooled artists."""
        if len(self.cooled):
            known = self.cooled.searchsorted(len(scores))
            scores[self.cooled[:known]] *= self.warmth[:known]


@njit(cache=True, nogil=True)
def _bounded(
    artists: Numbers, weights: Scores, ascending: Scores, sums: Scores
) -> tuple[Numbers, Scores, float]:
    kept = _strongest(weights, ascending)
    weights = weights[kept]
    return artists[kept], weights, _balance(weights, sums, kept)


@njit(cache=True, nogil=True)
def _strongest(weights: Scores, ascending: Scores) -> NDArray[np.intp]:
    """The places of the weights that are kept, in order. Of equal ones, the first are kept."""
    is_kept = np.zeros(len(weights), np.bool_)
    for sign, most in (1, MOST_FAVOURED), (-1, MOST_DISLIKED):
        least = 0.0
        if len(weights) > most:
            least = max(least, ascending[-most] if sign > 0 else -ascending[most - 1])
        for place, weight in enumerate(weights):
            is_kept[place] |= sign * weight > least
            most -= sign * weight > least
        for place, weight in enumerate(weights):
            if sign * weight == least and least > 0 and most > 0:
                is_kept[place] = True
                most -= 1
    return np.flatnonzero(is_kept)


@njit(cache=True, nogil=True)
def _sum_up(
    mentions: Numbers,
    order: NDArray[np.intp],
    plays: Numbers,
    radio_plays: Numbers,
    counts: tuple[int, int, int],
    how: NDArray[np.uint8],
) -> tuple[Numbers, Scores]:
    """`mentions` holds the played, liked, picked, disliked and recent in turn. `order` sorts it."""
    artists, sums = np.empty(len(order), np.int32), np.zeros((len(order), 7), np.float32)
    found, (likes, picks, dislikes) = 0, counts
    for mention in order:
        if not found or artists[found - 1] != mentions[mention]:
            artists[found] = mentions[mention]
            found += 1
        own, after_plays = found - 1, mention - len(plays)
        if after_plays < 0:
            sums[own, _PLAYS] += max(plays[mention], 0)
            sums[own, _RADIO_PLAYS] += radio_plays[mention] if len(radio_plays) else 0
        elif after_plays < likes:
            sums[own, _LIKED] = 1
        elif after_plays < likes + picks:
            sums[own, _PICKED] = 1
        elif after_plays < likes + picks + dislikes:
            sums[own, _DISLIKED] = 1
        else:
            back = len(mentions) - 1 - mention
            sums[own, _RECENT_SKIPS if how[-1 - back] & _SKIPPED else _RECENT_PLAYS] += _FADING[
                back
            ]
    return artists[:found], sums[:found]


@njit(cache=True, nogil=True, error_model="numpy")
def _weigh(artists: Numbers, sums: Scores, may_lapse: bool) -> tuple[Scores, Numbers, Scores]:
    """Each artist's weight, and the cooled artists with their warmth."""
    weights, warmth = np.zeros(len(sums), np.float32), np.ones(len(sums), np.float32)
    # Playcounts only rank a listener's likes among themselves: some people simply play more.
    counted, fondness = 0, 0.0
    for own in range(len(sums)):
        if sums[own, _LIKED] and sums[own, _PLAYS] and not sums[own, _DISLIKED]:
            weights[own] = sums[own, _PLAYS] ** np.float32(PLAYS_EXPONENT)
            counted, fondness = counted + 1, fondness + weights[own]
    lifetime = lately = recent_plays = 0.0
    for own in range(len(sums)):
        plays = sums[own, _PLAYS]
        if weights[own]:
            weights[own] = max(weights[own] * counted / fondness, sums[own, _PICKED])
        elif sums[own, _LIKED] or sums[own, _PICKED]:
            weights[own] = 1
        else:
            weights[own] = plays / (plays + HALF_LIKE_PLAYS)
        if not sums[own, _PICKED] and not sums[own, _DISLIKED]:
            lifetime += weights[own]
            lately += np.sqrt(sums[own, _RECENT_PLAYS])
            recent_plays += sums[own, _RECENT_PLAYS]

    share = RECENT_SHARE * recent_plays / (recent_plays + HALF_RECENT_PLAYS)
    for own in range(len(sums)):
        plays, recent, skips = sums[own, _PLAYS], sums[own, _RECENT_PLAYS], sums[own, _RECENT_SKIPS]
        if share and not sums[own, _PICKED]:
            weights[own] += share * (lifetime * np.sqrt(recent) / lately - weights[own])
        if skips:
            warmth[own] = (plays + 1) / (plays + 1 + skips)
        elif may_lapse and 0 < plays < TRIAL_PLAYS and not recent and not sums[own, _LIKED]:
            warmth[own] = plays / TRIAL_PLAYS
        if sums[own, _DISLIKED]:
            weights[own] = DISLIKE
        elif skips and not weights[own]:
            weights[own] = max(SKIP * skips, DISLIKE)
        elif skips and not sums[own, _PICKED]:
            weights[own] *= (recent + 1) / (recent + 1 + skips)
    return weights, artists[warmth < 1], warmth[warmth < 1]


@njit(cache=True, nogil=True, error_model="numpy")
def _balance(weights: Scores, sums: Scores, kept: NDArray[np.intp]) -> float:
    """Bound what the radio's choices and the dislikes weigh. Returns the weight of all."""
    by_radio, has_picks, favoured, against = np.zeros(len(kept), np.float32), False, 0.0, 0.0
    for place, own in enumerate(kept):
        favoured, against = favoured + max(weights[place], 0), against - min(weights[place], 0)
        if sums[own, _PICKED]:
            has_picks = True
        elif sums[own, _RADIO_PLAYS] and weights[place] > 0:
            by_radio[place] = weights[place] * min(sums[own, _RADIO_PLAYS] / sums[own, _PLAYS], 1)
    aired, left = float(by_radio.sum()), RADIO_WEIGHT
    if has_picks and aired:
        left = min(left, ALL_RADIO * (favoured - aired) / aired)
    favoured -= (1 - left) * aired
    most = min(against, ALL_DISLIKES * (favoured or 1) ** 0.5)
    for place in range(len(kept)):
        weights[place] -= (1 - left) * by_radio[place]
        if weights[place] < 0:
            weights[place] *= most / against
    return float(favoured + most)
