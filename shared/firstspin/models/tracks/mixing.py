"""From what the log foretells to a final score: skips and thumbs steer it, and taste joins it."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.arrays import Numbers, Scores
from firstspin.models.evidence import Evidence
from firstspin.models.ranking import best_first
from firstspin.models.tracks.candidates import Candidates
from firstspin.models.tracks.history import History, Signal

THUMB_GAIN = 4.0
# What the log does not show weighs as much as this many plays in it.
PICK_PLAYS, PICTURE_PLAYS, MOST_OUTSIDE_PLAYS = 10.0, 2.0, 30.0
LEAST_TASTE = 0.05  # of the mix
SKIP_PATIENCE = 2.0  # this many fresh skips halve what has no plays to speak for it
AGAINST_TASTE = 0.5  # is left of a track whose artist the listener's skips speak against

_OF_TRACKS = int(Signal.PLAYS), int(Signal.SKIPS)
_OF_ARTISTS = int(Signal.LATELY), int(Signal.RECENT_SKIPS)


def mixed(
    history: History,
    evidence: Evidence,
    candidates: Candidates,
    by_log: Scores,
    by_model: Scores,
    is_thumbed: NDArray[np.bool_],
) -> Scores:
    """(candidates,) above 0, with a sum of 1. `by_model` is their artists' share of the model."""
    taste, artists, totals = evidence.taste, candidates.artist_slots, history.totals
    weights = np.zeros(len(history.artists.slots) + 1, np.float32)
    weights[history.artists.slots.find(taste.artists)] = taste.weights
    gains = _left(history.tracks.signals, totals, candidates.track_slots, *_OF_TRACKS)
    gains *= _left(history.artists.signals, totals, artists, *_OF_ARTISTS)
    by_artist = _apply_taste(gains, is_thumbed, weights, artists, taste.weights) + by_model
    by_log = by_log * gains
    scores: Scores = _mix(
        by_log, best_first(by_log), by_artist, artists, gains, _taste_share(evidence, history)
    )
    return scores


def _taste_share(evidence: Evidence, history: History) -> float:
    """How far to go by picks, totals and the picture, which the log does not show."""
    plays = float(history.totals[Signal.PLAYS])
    totals = max(int(evidence.plays.sum()) - history.rows, 0)
    picks = PICK_PLAYS * len(evidence.picked)
    if picks:  # however much the radio has played, it never outweighs them
        plays = history.chosen + min(plays - history.chosen, picks, MOST_OUTSIDE_PLAYS)
    outside = min(totals + picks, MOST_OUTSIDE_PLAYS) + PICTURE_PLAYS * evidence.picture_counts
    return max(outside / (outside + plays), LEAST_TASTE) if plays else 1.0


@njit(cache=True, nogil=True)
def _left(signals: Scores, totals: Scores, slots: Numbers, plays: int, skips: int) -> Scores:
    """What is left of each track, or artist, after the listener's skips of it."""
    left = np.ones(len(slots), np.float32)
    for place, slot in enumerate(slots):
        if slot < len(signals):
            patience = signals[slot, plays] * totals[plays] + SKIP_PATIENCE
            left[place] = patience / (patience + signals[slot, skips] * totals[skips])
    return left


@njit(cache=True, nogil=True)
def _apply_taste(
    gains: Scores, is_thumbed: NDArray[np.bool_], weights: Scores, artists: Numbers, taste: Scores
) -> Scores:
    """Change the gains by thumbs and taste. Returns each track's artist's share of the taste."""
    shares, whole = np.empty(len(artists), np.float32), np.maximum(taste, 0).sum() or 1
    for place, artist in enumerate(artists):
        gains[place] *= THUMB_GAIN if is_thumbed[place] else 1
        gains[place] *= AGAINST_TASTE if weights[artist] < 0 else 1
        shares[place] = max(weights[artist], 0) / whole
    return shares


@njit(cache=True, nogil=True)
def _mix(
    by_log: Scores,
    order: NDArray[np.intp],
    by_artist: Scores,
    artists: Numbers,
    gains: Scores,
    taste_share: float,
) -> Scores:
    """An artist's best track gets their whole score, and each next one a smaller part of it."""
    scores = np.empty(len(order), np.float32)
    turns = np.zeros(artists.max() + 1 if len(artists) else 0, np.float32)
    for place in order:
        turns[artists[place]] += 1
        scores[place] = (by_artist[place] + 1e-6) / turns[artists[place]] ** 2 * gains[place]
    of_log, of_taste = (1 - taste_share) / (by_log.sum() or 1), taste_share / (scores.sum() or 1)
    for place in range(len(scores)):
        scores[place] = of_log * by_log[place] + of_taste * scores[place] + 1e-12
    return scores
