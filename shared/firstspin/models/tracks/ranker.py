"""The track ranker: what a listener's log foretells, mixed with their taste in artists."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from firstspin.arrays import Numbers, Scores, numbers
from firstspin.listen_log import Log
from firstspin.models.evidence import Evidence
from firstspin.models.ranking import best_first, top
from firstspin.models.storing import Arrays, flatten, rebuild
from firstspin.models.tracks.candidates import FEATURED, Candidates, Search, Wanted
from firstspin.models.tracks.crowd import Crowd
from firstspin.models.tracks.features import features
from firstspin.models.tracks.history import History, Memory, Signal
from firstspin.models.tracks.lessons import crowds, lessons
from firstspin.models.tracks.moments import with_tracks
from firstspin.models.tracks.network import Network
from firstspin.models.tracks.ranked import Ranked, Why
from firstspin.models.tracks.repertoire import Repertoire
from firstspin.models.tracks.slots import Slots
from firstspin.tracks import TrackFacts

MOST_ROWS = 20_000_000  # of all logs; beyond them a fit takes a sample of the listeners
FEWEST_LESSONS = 300  # with fewer, the plain score is the safer guide
TASTE_ARTISTS = 15  # of the listener's own, and as many from the artist model
WIDER = 8  # times as far as before, if a search found too few
MOST_THUMBS = 200  # up, which are candidates for that reason alone
THUMB_GAIN = 4.0
# What the log does not show weighs as much as this many plays in it.
PICK_PLAYS, PICTURE_PLAYS, MOST_OUTSIDE_PLAYS = 10.0, 2.0, 30.0
LEAST_TASTE = 0.05  # of the mix
SKIP_PATIENCE = 2.0  # this many fresh skips halve what has no plays to speak for it
AGAINST_TASTE = 0.5  # is left of a track whose artist the listener's skips speak against

EVERYTHING = Wanted()


@dataclass(frozen=True, eq=False)
class TrackRanker:
    """Ranks tracks for a listener whom the fit need not have seen. It also works with no fit.

    >>> from firstspin.tracks import FACT, TrackFlag
    >>> facts = np.zeros(3, FACT)
    >>> facts["artist"], facts["flags"] = [0, 1, 1], TrackFlag.LISTED
    >>> fan, artist_scores = Evidence(picked=numbers([1])), np.float32([0.2, 0.1])
    >>> ranked = TrackRanker().rank(fan, artist_scores, Repertoire.of(facts), now=0)
    >>> ranked.tracks[0].item(), Why(ranked.why[0]).name
    (1, 'OWN_ARTIST')
    """

    tracks: Crowd = field(default_factory=Crowd)
    artists: Crowd = field(default_factory=Crowd)
    next: Network | None = None  # scores the tracks to play next
    unheard: Network | None = None  # scores them where only unheard ones are wanted

    @classmethod
    def fit(cls, logs: Sequence[Log], facts: TrackFacts, seed: int = 0) -> Self:
        """Learn from every listener's log, on one thread. `facts` must cover all their tracks."""
        logs = _sample([own for log in logs if len(own := with_tracks(log))], seed)
        with threadpool_limits(1, "blas"):
            taught = lessons(logs, facts, seed)
            networks = [
                Network.fit(own, seed) if len(own) >= FEWEST_LESSONS else None
                for own in (taught.next, taught.unheard)
            ]
            return cls(*crowds(logs, seed), *networks)

    def to_arrays(self) -> Arrays:
        return flatten(self)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """With no arrays, it is the ranker before any fit."""
        return rebuild(cls, arrays)

    def repertoire(self, facts: TrackFacts) -> Repertoire:
        """With each artist's most played tracks first."""
        return Repertoire.of(facts, self.tracks.listeners_by_number)

    def rank(
        self,
        evidence: Evidence,
        artist_scores: Scores,
        repertoire: Repertoire,
        now: float,
        wanted: Wanted = EVERYTHING,
    ) -> Ranked:
        """All candidates, best first. `artist_scores` are the artist model's, for this evidence."""
        history = History.of(with_tracks(evidence.log), now)
        search = Search.of(history, self.tracks, self.artists, repertoire)
        candidates, suited = _find(search, evidence, artist_scores, wanted)
        by_log = candidates.scores
        network = self.unheard if wanted.unheard else self.next
        if network and history.totals[Signal.PLAYS] and len(by_log):
            by_log = network.scores(*features(search, candidates), by_log)

        is_thumbed = _among(candidates.tracks, evidence.thumbs_up)
        gains = _steering(history, candidates) * (1 + (THUMB_GAIN - 1) * is_thumbed)
        weights = _weights(evidence, candidates.artists)
        gains[weights < 0] *= AGAINST_TASTE
        by_log = _shares(by_log * gains)
        scores = artist_scores[candidates.artists]
        by_artist = _shares(np.maximum(weights, 0), evidence.taste.weights) + _shares(
            scores, suited
        )
        by_taste = _shares(_in_turn(by_artist, by_log, candidates.artist_slots) * gains)
        taste_share = _taste_share(evidence, history)
        mixed = _shares((1 - taste_share) * by_log + taste_share * by_taste + 1e-12)
        ranked = _explained(search, evidence, candidates, mixed, is_thumbed)
        return ranked[best_first(mixed)]


def _sample(logs: list[Log], seed: int) -> list[Log]:
    order = np.random.default_rng(seed).permutation(len(logs))
    ends = np.cumsum([len(logs[listener]) for listener in order])
    return [logs[listener] for listener in np.sort(order[: ends.searchsorted(MOST_ROWS) + 1])]


def _find(
    search: Search, evidence: Evidence, artist_scores: Scores, wanted: Wanted
) -> tuple[Candidates, Scores]:
    """Candidates, and the scores of the artist model's best. It looks further if it finds few."""
    allowed = np.ones(len(artist_scores), np.bool_)
    if wanted.artists is not None:
        allowed &= wanted.artists
    allowed[evidence.disliked] = False
    taste, repertoire = evidence.taste.below(len(allowed)), search.repertoire
    may_lead = allowed & repertoire.has_tracks(len(allowed))
    weights = taste.weights * allowed[taste.artists]
    own = np.argsort(-weights, kind="stable")[:TASTE_ARTISTS]
    featured = [taste.artists[own[weights[own] > 0]], wanted.featured]
    without = np.concatenate([wanted.without, evidence.thumbs_down], dtype=np.int32)
    no_fans, reach = np.zeros(len(allowed), np.int32), 1
    while True:
        asked = max(TASTE_ARTISTS, wanted.n) * reach
        suiting = top(artist_scores, no_fans, asked, may_lead)
        all_featured = np.concatenate([*featured, suiting], dtype=np.int32)
        wider = replace(wanted, featured=all_featured, without=without)
        found = search.candidates(wider, allowed, evidence.thumbs_up[-MOST_THUMBS:], reach)
        if len(found.tracks) >= wanted.n or (
            len(suiting) < asked and FEATURED * reach >= repertoire.sizes(suiting).max(initial=0)
        ):
            return found, artist_scores[suiting[:TASTE_ARTISTS]]
        reach *= WIDER


def _taste_share(evidence: Evidence, history: History) -> float:
    """How far to go by picks, totals and the picture, which the log does not show."""
    plays = float(history.totals[Signal.PLAYS])
    totals = max(int(evidence.plays.sum()) - history.rows, 0)
    picks = PICK_PLAYS * len(evidence.picked)
    if picks:  # however much the radio has played, it never outweighs them
        plays = history.chosen + min(plays - history.chosen, picks, MOST_OUTSIDE_PLAYS)
    outside = min(totals + picks, MOST_OUTSIDE_PLAYS) + PICTURE_PLAYS * evidence.picture_counts
    return max(outside / (outside + plays), LEAST_TASTE) if plays else 1.0


def _steering(history: History, candidates: Candidates) -> Scores:
    """(candidates,) what is left of each after the listener's skips of it and of its artist."""

    def left(memory: Memory, slots: Numbers, plays: Signal, skips: Signal) -> Scores:
        played, skipped = (memory.of(slots, each) * history.totals[each] for each in (plays, skips))
        return np.asarray((played + SKIP_PATIENCE) / (played + SKIP_PATIENCE + skipped))

    of_track = left(history.tracks, candidates.track_slots, Signal.PLAYS, Signal.SKIPS)
    of_artist = left(history.artists, candidates.artist_slots, Signal.LATELY, Signal.RECENT_SKIPS)
    return of_track * of_artist


def _explained(
    search: Search,
    evidence: Evidence,
    candidates: Candidates,
    scores: Scores,
    is_thumbed: NDArray[np.bool_],
) -> Ranked:
    memory, slots = search.history.tracks, candidates.track_slots
    own = np.concatenate([evidence.played, evidence.liked, evidence.picked])
    known, sources = _among(candidates.artists, own), search.tracks.sources_of(slots)
    why = np.zeros(len(slots), np.uint8)
    why[sources >= 0] = Why.FOLLOWS
    why[known] = Why.OWN_ARTIST
    why[memory.of(slots, Signal.PLAYS) > 0] = Why.OWN_TRACK
    why[is_thumbed] = Why.THUMBED_UP
    because = numbers(np.where(why == Why.FOLLOWS, memory.slots.items[sources], -1))
    heard = slots < memory.heard
    return Ranked(candidates.tracks, candidates.artists, scores, heard, known, why, because)


def _weights(evidence: Evidence, artists: Numbers) -> Scores:
    """Each artist's weight in the listener's taste, or 0."""
    taste = evidence.taste
    if not len(taste.artists):
        return np.zeros(len(artists), np.float32)
    places = np.minimum(taste.artists.searchsorted(artists), len(taste.artists) - 1)
    weights: Scores = taste.weights[places] * (taste.artists[places] == artists)
    return weights


def _shares(values: NDArray[np.floating], whole: Scores | None = None) -> Scores:
    total = (values if whole is None else np.maximum(whole, 0)).sum()
    return np.asarray(values / (total or 1), np.float32)


def _among(items: Numbers, others: Numbers) -> NDArray[np.bool_]:
    slots = Slots(len(items))
    own = slots.add(items)
    is_among = np.zeros(len(slots) + 1, np.bool_)
    is_among[slots.find(others)] = True
    return is_among[own]


def _in_turn(by_artist: Scores, by_track: Scores, artists: Numbers) -> Scores:
    """An artist's best track gets their whole score, and each next one a smaller part of it."""
    turns: Scores = _turns(best_first(by_track), artists)
    return (by_artist + np.float32(1e-6)) / turns


@njit(cache=True, nogil=True)
def _turns(order: NDArray[np.intp], artists: Numbers) -> Scores:
    turns = np.empty(len(order), np.float32)
    taken = np.zeros(artists.max() + 1 if len(artists) else 0, np.float32)
    for place in order:
        taken[artists[place]] += 1
        turns[place] = taken[artists[place]] ** 2
    return turns
