"""The track ranker: what a listener's log foretells, mixed with their taste in artists."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from firstspin.arrays import Numbers, Scores
from firstspin.listen_log import Log
from firstspin.models.evidence import Evidence
from firstspin.models.ranking import best_first, top
from firstspin.models.storing import Arrays, flatten, rebuild
from firstspin.models.tracks.candidates import FEATURED, Candidates, Search, Wanted
from firstspin.models.tracks.crowd import Crowd
from firstspin.models.tracks.features import features
from firstspin.models.tracks.heard import Heard
from firstspin.models.tracks.history import History, Signal
from firstspin.models.tracks.lessons import crowds, lessons
from firstspin.models.tracks.mixing import mixed
from firstspin.models.tracks.moments import with_tracks
from firstspin.models.tracks.network import Network
from firstspin.models.tracks.ranked import Ranked, Why
from firstspin.models.tracks.repertoire import Repertoire
from firstspin.tracks import TrackFacts

MOST_ROWS = 20_000_000  # of all logs; beyond them a fit takes a sample of the listeners
FEWEST_LESSONS = 300  # with fewer, the plain score is the safer guide
TASTE_ARTISTS = 15  # of the listener's own, and as many from the artist model
WIDER = 8  # times as far as before, if a search found too few
MOST_THUMBS = 200  # up, which are candidates for that reason alone

EVERYTHING = Wanted()


@dataclass(frozen=True, eq=False)
class TrackRanker:
    """Ranks tracks for a listener whom the fit need not have seen. It also works with no fit.

    >>> from firstspin.arrays import numbers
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
        heard: Heard | None = None,
    ) -> Ranked:
        """All candidates, best first. `artist_scores` are the artist model's, for this evidence.

        `heard` sums up the log's first rows. It saves time, and changes no answer.
        """
        history = History.of(evidence.log, now, heard)
        search = Search.of(history, self.tracks, self.artists, repertoire)
        candidates, suited = _find(search, evidence, artist_scores, wanted)
        by_log = candidates.scores
        network = self.unheard if wanted.unheard else self.next
        if network and history.totals[Signal.PLAYS] and len(by_log):
            by_log = network.scores(*features(search, candidates), by_log)

        is_thumbed = history.tracks.slots.mask(evidence.thumbs_up)[candidates.track_slots]
        by_model = artist_scores[candidates.artists] / np.float32(suited.sum() or 1)
        scores = mixed(history, evidence, candidates, by_log, by_model, is_thumbed)
        return _explained(search, evidence, candidates, scores, is_thumbed)


def _sample(logs: list[Log], seed: int) -> list[Log]:
    order = np.random.default_rng(seed).permutation(len(logs))
    ends = np.cumsum([len(logs[listener]) for listener in order])
    return [logs[listener] for listener in np.sort(order[: ends.searchsorted(MOST_ROWS) + 1])]


def _find(
    search: Search, evidence: Evidence, artist_scores: Scores, wanted: Wanted
) -> tuple[Candidates, Scores]:
    """Candidates, and the scores of the artist model's best. It looks further if it finds few."""
    is_open = wanted.artists is None
    allowed = np.ones(len(artist_scores), np.bool_) if is_open else np.array(wanted.artists)
    allowed[evidence.disliked] = False
    taste, repertoire = evidence.taste.below(len(allowed)), search.repertoire
    may_lead = allowed & repertoire.has_tracks(len(allowed))
    weights: Scores = taste.weights.clip(0) * allowed[taste.artists]
    own = best_first(weights, TASTE_ARTISTS)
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
            reach > 1
            and len(suiting) < asked
            and FEATURED * reach >= repertoire.sizes(suiting).max(initial=0)
        ):
            return found, artist_scores[suiting[:TASTE_ARTISTS]]
        reach *= WIDER


def _explained(
    search: Search,
    evidence: Evidence,
    candidates: Candidates,
    scores: Scores,
    is_thumbed: NDArray[np.bool_],
) -> Ranked:
    tracks, artists, order = search.history.tracks, search.history.artists, best_first(scores)
    own = np.concatenate([evidence.played, evidence.liked, evidence.picked], dtype=np.int32)
    best = candidates[order]
    known = artists.slots.mask(own)[best.artist_slots]
    why, because = _reasons(
        best.track_slots,
        is_thumbed[order],
        known,
        tracks.signals,
        search.tracks.sources,
        tracks.slots.items,
    )
    return Ranked(best.tracks, best.artists, scores[order], best.heard, known, why, because)


@njit(cache=True, nogil=True)
def _reasons(
    slots: Numbers,
    is_thumbed: NDArray[np.bool_],
    is_known: NDArray[np.bool_],
    signals: Scores,
    sources: Numbers,
    tracks: Numbers,
) -> tuple[NDArray[np.uint8], Numbers]:
    """`Ranked.why` and `Ranked.because`."""
    why = np.full(len(slots), Why.ARTIST_MODEL.value, np.uint8)
    because = np.full(len(slots), -1, np.int32)
    for place, slot in enumerate(slots):
        if is_thumbed[place]:
            why[place] = Why.THUMBED_UP.value
        elif slot < len(signals) and signals[slot, Signal.PLAYS.value] > 0:
            why[place] = Why.OWN_TRACK.value
        elif is_known[place]:
            why[place] = Why.OWN_ARTIST.value
        elif slot < len(sources) and sources[slot] >= 0:
            why[place], because[place] = Why.FOLLOWS.value, tracks[sources[slot]]
    return why, because
