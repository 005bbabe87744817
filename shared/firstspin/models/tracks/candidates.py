"""The few hundred tracks that are worth scoring for a listener, and a plain score for each."""

from bisect import bisect_left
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
from firstspin.tracks import NO_ARTIST, TrackFacts, TrackFlag

REST_SECONDS = 3 * 3600
CANDIDATES = 300
HEARD = 170  # of those at most, so that there is room for unheard ones
FEATURED = 3  # candidates by each artist who must have some
ARTISTS = 50  # whose best tracks are looked at
ARTISTS_TRACKS = 400  # of theirs, shared out by how much each artist draws the listener
MOST_PASSED = 200  # of an artist's tracks that the listener has heard, on the way to the others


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
FAVOURED_DRAW, LEAST_DRAW = 0.01, 1e-7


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
    heard: NDArray[np.bool_]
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
    # (slots,) how much each item draws the listener, by their own log and by links from it.
    track_draws: Scores
    artist_draws: Scores

    @classmethod
    def of(cls, history: History, tracks: Crowd, artists: Crowd, repertoire: Repertoire) -> Self:
        of_tracks = Company.of(history.tracks, tracks)
        of_artists = Company.of(history.artists, artists)
        hits, suiting = of_tracks.hits()
        hit_slots = history.tracks.slots.add(hits)
        track_draws = _draws(history.tracks, of_tracks, _TRACK_WEIGHTS, LINK_WEIGHT)
        track_draws[hit_slots] += HIT_WEIGHT * suiting
        artist_draws = _draws(history.artists, of_artists, _ARTIST_WEIGHTS, ARTIST_LINK_WEIGHT)
        return cls(history, of_tracks, of_artists, repertoire, track_draws, artist_draws)

    def candidates(
        self, wanted: Wanted, allowed: NDArray[np.bool_], favoured: Numbers, reach: int = 1
    ) -> Candidates:
        """`allowed` is the mask of artists. `favoured` are tracks that the listener vouched for."""
        tracks, artists = self.history.tracks, self.history.artists
        featured = artists.slots.add(wanted.featured)
        for more in favoured, *self._by_artists(allowed, featured, wanted.n, reach):
            tracks.slots.add(more)

        pool, is_heard = tracks.slots.items, self.history.heard_slots()
        is_favoured, is_barred = tracks.slots.mask(favoured), tracks.slots.mask(wanted.without)
        if wanted.unheard:
            is_barred |= is_heard
        is_barred[: _resting(tracks, wanted.rest)] = True
        refused = OFF_AIR | (0 if wanted.explicit else int(TrackFlag.EXPLICIT))
        slots, items, by = _playable(
            pool, is_heard | is_favoured, is_barred, self.repertoire.facts, refused, allowed
        )
        artist_slots = artists.slots.add(by)
        scores = _plain_scores(
            slots,
            artist_slots,
            self.track_draws,
            self.artist_draws,
            is_favoured,
            self.tracks.crowd.listeners_by_number.take(items, mode="clip"),
            self.artists.crowd.listeners_by_number.take(artists.slots.items, mode="clip"),
        )
        kept = _keep(best_first(scores), is_heard, slots, artist_slots, featured, wanted.n)
        slots = slots[kept]
        return Candidates(
            items[kept], by[kept], slots, artist_slots[kept], is_heard[slots], scores[kept]
        )

    def _by_artists(
        self, allowed: NDArray[np.bool_], featured: Numbers, n: int, reach: int
    ) -> tuple[Numbers, Numbers]:
        """Tracks of the featured artists, and of those who draw the listener most.

        First those that the listener heard before the window, and then the artists' best.
        """
        history, earlier, repertoire = self.history, self.history.earlier, self.repertoire
        artists = history.artists.slots.items
        draws = self.artist_draws * allowed.take(artists[: len(self.artist_draws)], mode="clip")
        slots, depths = _depths(draws, best_first(draws, ARTISTS), featured, n)
        chosen = artists[slots]
        known = earlier.artists.find(chosen)
        depths += _passed(slots, history.new_tracks, known, earlier.starts)
        best = _first_tracks(repertoire.starts, repertoire.tracks, chosen, depths * reach)
        if reach > 1:
            return earlier.by_artist, best
        return _first_tracks(earlier.starts, earlier.by_artist, known, depths), best


def _draws(memory: Memory, company: Company, weights: Scores, link_weight: float) -> Scores:
    draws: Scores = _weighted(
        memory.signals, weights, company.linked, link_weight, len(memory.slots)
    )
    return draws


def _resting(memory: Memory, seconds: float) -> int:
    """How many tracks were started this recently. They have the first slots."""
    return bisect_left(memory.signals[:, int(Signal.HOURS_SINCE_LAST)], seconds / 3600)


@njit(cache=True, nogil=True, fastmath=True)
def _weighted(
    signals: Scores, weights: Scores, linked: Scores, link_weight: float, slots: int
) -> Scores:
    draw = np.full(slots, LEAST_DRAW, np.float32)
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
def _depths(
    draws: Scores, best: NDArray[np.int64], featured: Numbers, n: int
) -> tuple[Numbers, Numbers]:
    """The slots of the best and the featured artists, and how many tracks each may offer."""
    depths = np.zeros(max(len(draws), featured.max() + 1 if len(featured) else 0), np.int32)
    for slot in featured:
        depths[slot] = FEATURED + n // len(featured)
    shares = draws[best] ** np.float32(0.75)
    whole = shares.sum()
    for place, slot in enumerate(best):
        if shares[place] > 0:
            depths[slot] += FEATURED + int(ARTISTS_TRACKS * shares[place] / whole)
    slots = np.flatnonzero(depths).astype(np.int32)
    return slots, depths[slots]


@njit(cache=True, nogil=True)
def _passed(slots: Numbers, new_tracks: Numbers, known: Numbers, starts: Numbers) -> Numbers:
    """How many tracks of each of these artists the listener has heard, up to MOST_PASSED."""
    passed = np.empty(len(slots), np.int32)
    for place, slot in enumerate(slots):
        heard = new_tracks[slot] if slot < len(new_tracks) else 0
        if known[place] >= 0:
            heard += starts[known[place] + 1] - starts[known[place]]
        passed[place] = min(heard, MOST_PASSED)
    return passed


@njit(cache=True, nogil=True)
def _first_tracks(starts: Numbers, tracks: Numbers, artists: Numbers, depths: Numbers) -> Numbers:
    first, found = np.empty(min(depths.sum(), len(tracks)), np.int32), 0
    for place, artist in enumerate(artists):
        if 0 <= artist < len(starts) - 1:
            for track in tracks[starts[artist] : starts[artist + 1]][: depths[place]]:
                first[found] = track
                found += 1
    return first[:found]


@njit(cache=True, nogil=True)
def _playable(
    pool: Numbers,
    is_own: NDArray[np.bool_],
    is_barred: NDArray[np.bool_],
    facts: TrackFacts,
    refused: int,
    allowed: NDArray[np.bool_],
) -> tuple[Numbers, Numbers, Numbers]:
    """The slots, tracks and artists of those that may be served to this listener."""
    slots, tracks, artists = np.empty((3, len(pool)), np.int32)
    flags, found = np.empty(len(pool), np.uint8), 0
    # The facts lie far apart. In a loop that decides nothing by them, many are fetched at once.
    for slot in range(len(pool)):
        if np.uint32(pool[slot]) < len(facts):
            fact = facts[np.uint32(pool[slot])]
            artists[slot], flags[slot] = fact["artist"], fact["flags"]
        else:
            artists[slot], flags[slot] = NO_ARTIST, 0
    for slot in range(len(pool)):
        artist, at = artists[slot], np.uint32(found)
        if np.uint32(artist) < len(allowed):
            is_open = (is_own[slot] | (flags[slot] & SHARED != 0)) & (flags[slot] & refused == 0)
            slots[at], tracks[at], artists[at] = slot, pool[slot], artist
            found += is_open & allowed[np.uint32(artist)] & ~is_barred[slot]
    return slots[:found], tracks[:found], artists[:found]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _plain_scores(
    slots: Numbers,
    artists: Numbers,
    track_draws: Scores,
    artist_draws: Scores,
    is_favoured: NDArray[np.bool_],
    listeners: Numbers,
    artist_listeners: Numbers,
) -> Scores:
    """A track's own draw, and its artist's by the share of their listeners who have played it."""
    scores, least = np.empty(len(slots), np.float32), np.float32(LEAST_DRAW)
    for place in range(len(slots)):
        slot, artist = np.uint32(slots[place]), np.uint32(artists[place])
        own = track_draws[slot] if slot < len(track_draws) else least
        by_artist = artist_draws[artist] if artist < len(artist_draws) else least
        fame = np.float32(listeners[place] + 0.5) / np.float32(artist_listeners[artist] + 3)
        scores[place] = own + FAVOURED_DRAW * is_favoured[slot] + ARTIST_WEIGHT * by_artist * fame
    return scores


@njit(cache=True, nogil=True)
def _keep(
    order: NDArray[np.intp],
    is_heard: NDArray[np.bool_],
    slots: Numbers,
    artists: Numbers,
    featured: Numbers,
    n: int,
) -> NDArray[np.intp]:
    """The first in `order` while their kind has room, and then those that an artist is owed."""
    heard, last_artist = 0, featured.max() if len(featured) else 0
    for place in range(len(slots)):
        heard += is_heard[np.uint32(slots[place])]
        last_artist = max(last_artist, artists[place])
    room = np.array([max(CANDIDATES - min(heard, HEARD), n), max(HEARD, n)])
    owed = np.zeros(last_artist + 1, np.int32)
    owed[featured] = FEATURED
    kept, found = np.empty(len(order), np.intp), 0
    for place in order:
        at = np.uint32(place)
        kind, artist = np.uint32(is_heard[np.uint32(slots[at])]), np.uint32(artists[at])
        if room[kind] > 0 or owed[artist] > 0:
            room[kind] -= 1
            owed[artist] -= 1
            kept[found] = place
            found += 1
    return kept[:found]
