"""All that the learned scorer is told of each candidate. Every feature is 0 or more."""

import numpy as np

from firstspin.arrays import Numbers, Scores
from firstspin.models.tracks.candidates import Candidates, Search
from firstspin.models.tracks.history import Memory


def features(search: Search, candidates: Candidates) -> tuple[Scores, Scores]:
    """(candidates, features) of each, and (features,) of the moment, which they share."""
    history, artists = search.history, candidates.artists
    sizes = search.repertoire.sizes(artists)
    is_heard = candidates.track_slots < history.tracks.heard
    parts = [
        _remembered(history.tracks, candidates.track_slots),
        _remembered(history.artists, candidates.artist_slots),
        search.tracks.signals(candidates.track_slots, candidates.tracks),
        search.artists.signals(candidates.artist_slots, artists),
        np.array([candidates.scores, is_heard, sizes], np.float32).T,
    ]
    moment = [history.rows, history.idle_hours, history.tracks.heard, history.artists.heard]
    coherence = *search.tracks.coherence, *search.artists.coherence
    shared = np.concatenate([history.totals, moment, *coherence], dtype=np.float32)
    return np.concatenate(parts, axis=1), shared


def _remembered(memory: Memory, slots: Numbers) -> Scores:
    signals = memory.signals.take(slots, axis=0, mode="clip")
    signals[slots >= len(memory.signals)] = 0
    return signals
