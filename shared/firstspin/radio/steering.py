"""Learning within the hour: what the latest plays and skips say about each artist."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

from firstspin.arrays import Numbers, Scores, numbers
from firstspin.listen_log import How, Log
from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.evidence import Community, Evidence

NEWCOMER_PLAYS = 100
ROWS = 500  # of the log, whose skips count
SKIPPED_ARTIST_REST = 3_600  # seconds
SHUNNED_AT = -2  # plays less skips
FAN_ODDS = 9.0  # a fan is this much likelier than others to play a track through
MOST_STANDING = 3  # more plays or skips than this tell nothing more
CHOSEN_STANDING = MOST_STANDING + 1  # of a pick, which no number of plays overtakes
KIND_WEIGHT = 0.7  # of the kind of listener, beside the artist model, for a complete stranger
FAME_DISCOUNT = 0.5  # the power of an artist's fans by which their score falls
OPTIMISM = 0.5  # standard deviations

_SKIPPED = int(How.SKIPPED)


def is_newcomer(evidence: Evidence) -> bool:
    return int(evidence.plays.sum()) < NEWCOMER_PLAYS


def played_by_choice(evidence: Evidence) -> Numbers:
    """The artists whom the listener has played without the radio's choosing them."""
    by_radio = evidence.radio_plays if len(evidence.radio_plays) else 0
    return evidence.played[evidence.plays > by_radio]


@dataclass(frozen=True, eq=False, slots=True)
class Standings:
    """How each artist stands with one listener."""

    net: Scores  # (artists,) plays less skips, within bounds; 0 for one they have not met
    shunned: Numbers  # just skipped, or skipped again and again

    @classmethod
    def of(cls, evidence: Evidence, artists: int, now: float) -> Self:
        net = np.zeros(artists, np.float32)
        net[evidence.played] = evidence.plays
        shunned = _take_off_skips(net, evidence.log[-ROWS:], now)
        net.clip(-MOST_STANDING, MOST_STANDING, out=net)
        net[evidence.picked] = CHOSEN_STANDING
        net[evidence.disliked] = -MOST_STANDING
        return cls(net, shunned)


@njit(cache=True, nogil=True)
def _take_off_skips(net: Scores, rows: Log, now: float) -> Numbers:
    """Returns the shunned. Only these rows count for that, so an old favourite can fall too."""
    lately, is_resting = np.zeros(len(net), np.int16), np.zeros(len(net), np.bool_)
    for row in rows:
        artist, is_skip = row["artist"], row["how"] & _SKIPPED != 0
        if artist < len(net):
            net[artist] -= is_skip
            lately[artist] += 1 - 2 * is_skip
            is_resting[artist] = is_skip & (row["time"] > now - SKIPPED_ARTIST_REST)
    return np.flatnonzero(is_resting | (lately <= SHUNNED_AT)).astype(np.int32)


def steered(
    scores: Scores, hybrid: Hybrid, evidence: Evidence, community: Community, standings: Standings
) -> Scores:
    """The artist model's scores, drawn toward what the listener's kind likes.

    While their kind is in doubt, an artist whom some kinds love comes before one whom all merely
    accept, which explores. The pull fades with plays, and with artists that the listener chose.
    """
    tastes = hybrid.tastes
    if not len(tastes.artists) or not is_newcomer(evidence):
        return scores
    chosen = len(evidence.picked) + len(played_by_choice(evidence)) / 4
    weight = KIND_WEIGHT * (1 - evidence.plays.sum() / NEWCOMER_PLAYS) / (1 + chosen)

    heard = numbers(np.flatnonzero(standings.net))
    lifts = tastes.lifts(heard, FAN_ODDS ** standings.net[heard], OPTIMISM)
    prior = np.add(community.fans, 0.5, dtype=np.float32)
    if evidence.picture_counts:
        prior = hybrid.pictures.scores(evidence, community) * community.listeners + 0.5
    known = tastes.artists < len(scores)
    prior[tastes.artists[known]] *= lifts[known]
    return np.asarray(scores ** np.float32(1 - weight) * prior ** np.float32(weight), np.float32)


def in_niche(scores: Scores, fans: Numbers, beyond: int) -> Scores:
    """Discounts the fame of those who have more fans than `beyond`.

    Most fans of Miles Davis also like The Beatles, but whoever asks for him wants jazz.

    >>> in_niche(np.float32([1, 1, 1]), fans=numbers([2, 30, 150]), beyond=30).tolist()
    [1.0, 1.0, 0.5]
    """
    # A few fans more or less say nothing of fame.
    obscurity = np.divide(beyond + 10, fans + 10, dtype=np.float32)
    return np.asarray(scores * np.minimum(obscurity, 1) ** FAME_DISCOUNT, np.float32)
