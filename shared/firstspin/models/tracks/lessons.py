"""What the networks learn from: moments of real logs, each seen as a newcomer's would be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firstspin.arrays import Ragged, numbers
from firstspin.listen_log import Log
from firstspin.models.tracks.candidates import Search, Wanted
from firstspin.models.tracks.crowd import Crowd
from firstspin.models.tracks.features import features
from firstspin.models.tracks.history import History
from firstspin.models.tracks.moments import FIRST_ROW, NEXT, Moment, moments, played_through
from firstspin.models.tracks.network import Lesson
from firstspin.models.tracks.repertoire import SHARED, Repertoire
from firstspin.tracks import TrackFacts, TrackFlag

GROUPS = 4
MOMENTS = 9_000  # in all
MOST_MOMENTS = 80  # of one listener
FROM_START = 0.2  # the share of moments that see the log from its real beginning
ROWS_A_MOMENT = 10  # a short log gives fewer moments
SURE_PLACES = 10  # candidates by the plain score; a later one is in a lesson with a falling chance
MOST_PLAYED = 15  # candidates of one lesson, on average


@dataclass
class Lessons:
    next: list[Lesson] = field(default_factory=list)
    unheard: list[Lesson] = field(default_factory=list)


def crowds(logs: Sequence[Log], seed: int) -> tuple[Crowd, Crowd]:
    """Of the tracks, and of the artists."""
    tracks, artists = (
        Crowd.fit(Ragged.of(played_through(log, field) for log in logs), seed)
        for field in ("track", "artist")
    )
    return tracks, artists


def lessons(logs: Sequence[Log], facts: TrackFacts, seed: int) -> Lessons:
    """A listener's moments are searched with a crowd that leaves that listener out.

    Otherwise the crowd would hold their future, and the networks would learn to trust it too much.
    """
    draws, taught = np.random.default_rng(seed), Lessons()
    order = draws.permutation(len(logs))
    everyone = np.ones(int(facts["artist"].max(initial=0)) + 1, np.bool_)
    for group, pupils in _pupils(logs, order):
        others = [logs[each] for place, each in enumerate(order) if place % GROUPS != group]
        tracks, artists = crowds(others, seed)
        repertoire = Repertoire.of(_as_known_to(others, facts), tracks.listeners_by_number)
        for log, count in pupils:
            for moment in _moments(log, count, draws):
                search = Search.of(History.of(moment.past, moment.now), tracks, artists, repertoire)
                week, unheard = moment.week(), Wanted(unheard=True)
                taught.next += _lesson(search, Wanted(), everyone, moment.next_tracks(), draws)
                taught.unheard += _lesson(search, unheard, everyone, week, draws)
                newcomers = moment.new_artists(len(everyone))
                taught.unheard += _lesson(search, unheard, newcomers, week, draws)
    return taught


def _pupils(
    logs: Sequence[Log], order: NDArray[np.int64]
) -> Iterator[tuple[int, list[tuple[Log, int]]]]:
    """Groups of logs, with how many moments each gives. In a large community one group does."""
    teaching = sum(len(log) > FIRST_ROW + NEXT for log in logs)
    each, left = min(MOST_MOMENTS, MOMENTS // max(teaching, 1) + GROUPS), MOMENTS
    for group in range(GROUPS):
        pupils = []
        for log in (logs[listener] for listener in order[group::GROUPS]):
            if left > 0 and len(log) > FIRST_ROW + NEXT:
                pupils.append((log, min(each, len(log) // ROWS_A_MOMENT)))
                left -= pupils[-1][1]
        if pupils:
            yield group, pupils


def _moments(log: Log, count: int, draws: np.random.Generator) -> Iterator[Moment]:
    """Most take the log to begin at a later row, so that one listener stands for many newcomers."""
    last = len(log) - NEXT
    for first in draws.integers(last - FIRST_ROW, size=count) * (draws.random(count) > FROM_START):
        yield from moments(log[first:], 1, last - first, draws)


def _as_known_to(logs: Sequence[Log], facts: TrackFacts) -> TrackFacts:
    """The facts in which just these listeners' tracks are shared.

    A track may be in the catalogue only because a pupil plays it, which would give their future
    away too.
    """
    is_known = np.zeros(len(facts), np.bool_)
    for log in logs:
        is_known[log["track"]] = True
    known = facts.copy()
    is_shared = is_known & (facts["flags"] & SHARED != 0)
    known["flags"] = np.where(is_shared, int(TrackFlag.LISTED), 0)
    return known


def _lesson(
    search: Search,
    wanted: Wanted,
    allowed: NDArray[np.bool_],
    truth: ArrayLike,
    draws: np.random.Generator,
) -> list[Lesson]:
    """One lesson, or none if no candidate was played."""
    candidates = search.candidates(wanted, allowed, numbers())
    played = np.isin(candidates.tracks, truth)
    chances = np.minimum(1, (np.arange(1, len(played) + 1) / SURE_PLACES) ** -0.6, dtype=np.float32)
    chances[played] = min(1, MOST_PLAYED / max(played.sum(), 1))
    drawn = np.flatnonzero(draws.random(len(played)) < chances)
    if not played[drawn].any():
        return []
    sample = candidates[drawn]
    stands_for = np.reciprocal(chances[drawn])
    return [Lesson(*features(search, sample), sample.scores, played[drawn], stands_for)]
