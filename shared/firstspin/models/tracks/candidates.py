"""The few hundred tracks that are worth scoring for a listener, and a plain score for each."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.arrays import Numbers, Scores, numbers
from firstspin.models.ranking import best_first
from firstspin.models.tracks.company import Company
from firstspin.models.tracks.crowd import Crowd
from firstspin.models.tracks.history import SIGNALS, History, Memory, Signal
from firstspin.models.tracks.repertoire import OFF_AIR, SHARED, Repertoire
from firstspin.tracks import TrackFacts, TrackFlag

REST_SECONDS = 3 * 3600
CANDIDATES = 300
HEARD = 170  # of those at most, so that there is room for unheard ones
FEATURED = 3  # candidates by each artist who must have some
ARTISTS = 50  # whose best tracks are looked at
ARTISTS_TRACKS = 400  # of theirs, shared out by how much each artist draws the listener
MOST_PASSED = 200  # of an artist's tracks that the listener has heard, on the way to the others
HITS_SCANNED, HITS = 4_000, 200  # of the crowd's most played tracks


def _weights(**weights: float) -> Scores:
    return np.array([weights.get(signal.name, 0) for signal in Signal], np.float32)


_TRACK_WEIGHTS = _weights(
    ACTIVATION=1,
    LATELY=0.3,
    THESE_DAYS=0.3,
    NEXT_BEFORE=0.5,
    AFTER_BEFORE=0.5,
    AMONG_THESE_TRACKS=0.5,
    AMONG_THESE_ARTISTS=0.5,
    SKIP_ACTIVATION=0.1,
)
_ARTIST_WEIGHTS = _weights(
    LAST_FEW=0.2, RECENT=0.25, LATELY=0.2, ACTIVATION=0.25, LATE_FIRSTS=0.1, AMONG_THESE_TRACKS=0.1
)
LINK_WEIGHT, ARTIST_LINK_WEIGHT, ARTIST_WEIGHT, HIT_WEIGHT = 0.1, 0.05, 0.1, 0.005


@dataclass(frozen=True, slots=True)
class Wanted:
    """Which tracks may be ranked. It applies before candidates are chosen, so lists stay full."""

    n: int = 10  # at least this many are given, if there are so many
    artists: NDArray[np.bool_] | None = None  # (artists,) only tracks by these
    featured: Numbers = field(default_factory=numbers)  # artists who must have candidates
    without: Numbers = field(default_factory=numbers)  # tracks
    unheard: bool = False  # leave out all that the listener ever started
    explicit: bool = True
    rest: float = REST_SECONDS  # leave out what they started this recently


@dataclass(frozen=True, eq=False, slots=True)
class Candidates:
    tracks: Numbers
    artists: Numbers
    track_slots: Numbers
    artist_slots: Numbers
    scores: Scores  # by a fixed sum of signals, highest first

    def __getitem__(self, which: NDArray[np.intp]) -> Self:
        return type(self)(*(getattr(self, name)[which] for name in self.__slots__))


@dataclass(frozen=True, eq=False, slots=True)
class Search:
    """A listener's history, and the company that it keeps."""

    history: History
    tracks: Company
    artists: Company
    repertoire: Repertoire

    @classmethod
    def of(cls, history: History, tracks: Crowd, artists: Crowd, repertoire: Repertoire) -> Self:
        of_tracks = Company.of(history.tracks, tracks)
        return cls(history, of_tracks, Company.of(history.artists, artists), repertoire)

    def candidates(
        self, wanted: Wanted, allowed: NDArray[np.bool_], favoured: Numbers, reach: int = 1
    ) -> Candidates:
        """`allowed` is the mask of artists. `favoured` are tracks that the listener vouched for."""
        tracks, artists, facts = self.history.tracks, self.history.artists, self.repertoire.facts
        featured = artists.slots.add(wanted.featured)
        hits, suiting = self._hits()
        hit_slots, favoured_slots = tracks.slots.add(hits), tracks.slots.add(favoured)
        tracks.slots.add(self._by_artists(allowed, featured, wanted.n, reach))

        refused = OFF_AIR | (0 if wanted.explicit else int(TrackFlag.EXPLICIT))
        is_own = np.arange(len(tracks.slots)) < tracks.heard
        is_own[favoured_slots] = True
        by = _artists_if_playable(tracks.slots.items, is_own, facts, refused, allowed)
        by[: tracks.heard if wanted.unheard else _resting(tracks, wanted.rest)] = -1
        if len(wanted.without):
            unwanted = tracks.slots.find(wanted.without)
            by[unwanted[unwanted >= 0]] = -1

        scores = _draw(tracks, self.tracks, _TRACK_WEIGHTS, LINK_WEIGHT)
        scores[hit_slots] += HIT_WEIGHT * suiting
        scores[favoured_slots] += 0.01
        slots = numbers(np.flatnonzero(by >= 0))
        items, by = tracks.slots.items[slots], by[slots]
        artist_slots = artists.slots.add(by)
        draw = _draw(artists, self.artists, _ARTIST_WEIGHTS, ARTIST_LINK_WEIGHT)
        scores = scores[slots] + ARTIST_WEIGHT * draw[artist_slots] * self._fame(items, by)

        order = best_first(scores)
        owed = np.zeros(len(draw), np.int32)
        owed[featured] = FEATURED
        heard = min(int(slots.searchsorted(tracks.heard)), HEARD)
        room = np.maximum([CANDIDATES - heard, HEARD], wanted.n)
        kept = _keep(order, slots < tracks.heard, artist_slots, room, owed)
        return Candidates(items, by, slots, artist_slots, scores)[kept]

    def _hits(self) -> tuple[Numbers, Scores]:
        """The much played tracks that suit the listener best, and how well, up to 1."""
        suiting = self.tracks.suiting(HITS_SCANNED)[1:]
        best = np.argpartition(-suiting, min(HITS, len(suiting)) - 1)[:HITS]
        return self.tracks.crowd.items[best + 1], suiting[best] / suiting.max(initial=1e-9)

    def _by_artists(
        self, allowed: NDArray[np.bool_], featured: Numbers, n: int, reach: int
    ) -> Numbers:
        """The best tracks of the featured artists, and of those who draw the listener most."""
        history, artists, repertoire = self.history, self.history.artists, self.repertoire
        draw = _draw(artists, self.artists, _ARTIST_WEIGHTS, ARTIST_LINK_WEIGHT)
        draw *= allowed.take(artists.slots.items, mode="clip")
        best = best_first(draw)[:ARTISTS]
        best = best[draw[best] > 0]
        shares, depths = draw[best] ** 0.75, np.zeros(len(draw), np.int64)
        depths[best] = FEATURED + ARTISTS_TRACKS * shares / (shares.sum() or 1)
        depths[featured] += FEATURED + n // max(len(featured), 1)
        passed = np.bincount(artists.slots.find(history.performers) + 1, None, len(draw) + 1)[1:]
        depths = (depths + (depths > 0) * np.minimum(passed, MOST_PASSED)) * reach
        best_tracks: Numbers = _first_tracks(
            repertoire.starts, repertoire.tracks, artists.slots.items, depths
        )
        return best_tracks

    def _fame(self, tracks: Numbers, artists: Numbers) -> Scores:
        """The share of each track's artist's listeners who have played it."""
        of_track = self.tracks.crowd.listeners_by_number.take(tracks, mode="clip")
        of_artist = self.artists.crowd.listeners_by_number.take(artists, mode="clip")
        fame: Scores = np.divide(of_track + 0.5, of_artist + 3, dtype=np.float32)
        return fame


def _draw(memory: Memory, company: Company, weights: Scores, link_weight: float) -> Scores:
    """(slots,) how much each item draws the listener, by their own log and by links from it."""
    draw: Scores = _weighted(
        memory.signals, weights, company.linked, link_weight, len(memory.slots)
    )
    return draw


def _resting(memory: Memory, seconds: float) -> int:
    """How many tracks were started this recently. They have the first slots."""
    return int(np.count_nonzero(memory.signals[:, Signal.HOURS_SINCE_LAST] * 3600 < seconds))


@njit(cache=True, nogil=True, fastmath=True)
def _weighted(
    signals: Scores, weights: Scores, linked: Scores, link_weight: float, slots: int
) -> Scores:
    draw = np.full(slots, 1e-7, np.float32)
    for slot in range(len(signals)):
        total = np.float32(0)
        for signal in range(SIGNALS):
            total += signals[slot, signal] * weights[signal]
        draw[slot] += total
    for slot in range(len(linked)):
        draw[slot] += np.float32(link_weight) * (
            linked[slot, 0] + linked[slot, 1] + linked[slot, 2]
        )
    return draw


@njit(cache=True, nogil=True)
def _first_tracks(
    starts: Numbers, tracks: Numbers, artists: Numbers, depths: NDArray[np.int64]
) -> Numbers:
    first, found = np.empty(min(depths.sum(), len(tracks)), np.int32), 0
    for slot, artist in enumerate(artists):
        if depths[slot] and artist + 1 < len(starts):
            for place in range(
                starts[artist], min(starts[artist + 1], starts[artist] + depths[slot])
            ):
                first[found] = tracks[place]
                found += 1
    return first[:found]


@njit(cache=True, nogil=True)
def _artists_if_playable(
    tracks: Numbers,
    is_own: NDArray[np.bool_],
    facts: TrackFacts,
    refused: int,
    allowed: NDArray[np.bool_],
) -> Numbers:
    """Each track's artist, or -1 if the track may not be served to this listener."""
    artists = np.full(len(tracks), -1, np.int32)
    for slot, track in enumerate(tracks):
        if 0 <= track < len(facts):
            artist, flags = facts[track]["artist"], facts[track]["flags"]
            is_playable = (is_own[slot] or flags & SHARED) and not flags & refused
            if is_playable and 0 <= artist < len(allowed) and allowed[artist]:
                artists[slot] = artist
    return artists


@njit(cache=True, nogil=True)
def _keep(
    order: NDArray[np.intp],
    is_heard: NDArray[np.bool_],
    artists: Numbers,
    room: NDArray[np.int64],
    owed: Numbers,
) -> NDArray[np.intp]:
    """The first in `order` while their kind has room, and then those that an artist is owed."""
    kept, found = np.empty(len(order), np.intp), 0
    for place in order:
        kind = int(is_heard[place])
        if room[kind] > 0 or owed[artists[place]] > 0:
            room[kind] -= 1
            owed[artists[place]] -= 1
            kept[found] = place
            found += 1
    return kept[:found]
