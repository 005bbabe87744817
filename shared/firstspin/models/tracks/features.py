"""All that the learned scorer is told of each candidate. Every feature is 0 or more."""

import numpy as np
from numba import njit

from firstspin.arrays import Numbers, Scores
from firstspin.models.tracks.candidates import Candidates, Search
from firstspin.models.tracks.history import SIGNALS


def features(search: Search, candidates: Candidates) -> tuple[Scores, Scores]:
    """(candidates, features) of each, and (features,) of the moment, which they share."""
    history, artists = search.history, candidates.artists
    sizes = search.repertoire.sizes(artists)
    parts = [
        _remembered(history.tracks.signals, candidates.track_slots),
        _remembered(history.artists.signals, candidates.artist_slots),
        search.tracks.signals(candidates.track_slots, candidates.tracks),
        search.artists.signals(candidates.artist_slots, artists),
        np.array([candidates.scores, candidates.heard, sizes], np.float32).T,
    ]
    lengths = history.distinct_tracks, len(history.artists.signals)
    moment = [history.rows, history.idle_hours, *lengths]
    coherence = search.tracks.coherence.ravel(), search.artists.coherence.ravel()
    shared = np.concatenate([history.totals, moment, *coherence], dtype=np.float32)
    return np.concatenate(parts, axis=1), shared


@njit(cache=True, nogil=True)
def _remembered(signals: Scores, slots: Numbers) -> Scores:
    """(slots, SIGNALS) which are 0 for those outside the window."""
    own = np.zeros((len(slots), SIGNALS), np.float32)
    for place in range(len(slots)):
        slot = np.uint32(slots[place])
        if slot < len(signals):
            for signal in range(SIGNALS):
                own[place, signal] = signals[slot, signal]
    return own
