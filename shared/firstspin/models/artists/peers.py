"""User-user filtering on a sample of listeners: it needs no training."""

import numpy as np
from scipy.sparse import csr_array

from firstspin.arrays import Numbers, Ragged, Scores
from firstspin.models.artists.taste import Taste
from firstspin.models.interactions import Weights

RARITY = 0.5  # a shared artist counts less by this power of its fans


def peer_scores(peer_likes: Ragged, taste: Taste, fans: Numbers) -> Scores:
    """(artists,) the peers' votes, weighted by what each shares with the listener; norm 1."""
    taste = taste.below(len(fans))
    likes = _matrix(peer_likes, len(fans))
    weights = np.zeros(len(fans), np.float32)
    weights[taste.artists] = taste.weights * (fans[taste.artists] + 1.0) ** -RARITY
    overlap, lengths = likes @ weights, np.sqrt(np.maximum(peer_likes.lengths, 1))
    scores = np.asarray(_vote(overlap) / lengths @ likes)

    # A peer votes for an artist of the listener's only on the strength of the others they share.
    shared = np.flatnonzero(weights[likes.indices])
    peers, artists = np.searchsorted(likes.indptr, shared, "right") - 1, likes.indices[shared]
    scores[taste.artists] = 0
    np.add.at(scores, artists, _vote(overlap[peers] - weights[artists]) / lengths[peers])
    return np.asarray(scores / (np.sqrt(np.square(scores).sum()) or 1), np.float32)


def peer_shares(peer_likes: Ragged, taste: Taste, items: Numbers) -> Scores:
    """(own, items) the weight of each own artist, times how many of its fans like the item."""
    artists = 1 + max(part.max(initial=0) for part in (peer_likes.values, taste.artists, items))
    likes = _matrix(peer_likes, artists)
    own = likes[:, taste.artists].toarray()
    shares = (own * taste.weights / np.sqrt(own.sum(axis=0) + 1)).T @ likes[:, items].toarray()
    return np.asarray(shares / max(np.abs(shares).max(initial=0), 1e-9), np.float32)


def _vote(overlap: Scores) -> Scores:
    """Squared, so that the closest peers lead. The sign stays, for dislikes."""
    return overlap * np.abs(overlap)


def _matrix(rows: Ragged, width: int) -> Weights:
    starts = np.concatenate([[0], np.cumsum(rows.lengths)], dtype=np.int32)
    ones = np.ones(len(rows.values), np.float32)
    matrix = csr_array(
        (ones, rows.values, starts), shape=(len(rows), max(width, rows.values.max(initial=0) + 1))
    )
    return matrix[:, :width] if matrix.shape[1] > width else matrix
