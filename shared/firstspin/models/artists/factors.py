"""The hybrid's latent factors: one byte each, and a listener folded in per request."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import vstack
from threadpoolctl import threadpool_limits

from firstspin.arrays import Numbers, Scores, numbers
from firstspin.models.artists.taste import PLAYS_EXPONENT, Taste
from firstspin.models.baselines.als import confidences, factorise
from firstspin.models.interactions import Interactions, Weights

FACTORS = 64
AT_ONCE = 8  # factors added in one pass over the artists
BALANCE = 0.5
RIDGE = 30.0
ITERATIONS = 10
TAG_CONFIDENCE = 0.25  # a tag is fitted as a listener who likes its artists, this surely
CAUTION = 10.0  # the fold-in's ridge for one like; it falls as evidence grows
SWEEPS = 3  # of the fold-in; more change nothing
LEAST_COSINE = 0.3  # unrelated vectors of this length rarely come closer


@dataclass(frozen=True, eq=False)
class Factors:
    """Item-balanced ALS on likes, playcounts and tags, turned to its principal axes."""

    codes: NDArray[np.int8]  # (factors, artists)
    scales: Scores  # (artists,) what one step of a code is worth
    confidence: Scores  # (artists,)
    spectrum: Scores  # (factors,) each axis's sum of squares

    @classmethod
    def fit(cls, interactions: Interactions, seed: int) -> Self:
        confidence = confidences(interactions.community.fans, BALANCE)
        rows = vstack([_fondness(interactions), TAG_CONFIDENCE * interactions.tagged.T], "csr")
        rows.data = 1 + rows.data * confidence[rows.indices]
        # In a community of a few dozen, the full ridge would leave nothing but noise.
        ridge = min(RIDGE, rows.nnz**0.5 / 2)
        vectors = factorise(rows, FACTORS, ridge, seed, ITERATIONS)
        # Vectors grow with the community. In this unit CAUTION means the same at any size.
        vectors /= np.sqrt(max(ridge, np.square(vectors).sum() / FACTORS))
        with threadpool_limits(1, "blas"):
            spectrum, axes = np.linalg.eigh(vectors.T @ vectors)
            turned = axes.T @ vectors.T
        scales = np.abs(turned).max(axis=0) / 127
        codes = np.rint(turned / np.maximum(scales, 1e-30)).astype(np.int8, order="C")
        return cls(codes, scales.astype(np.float32), confidence, spectrum.astype(np.float32))

    @cached_property
    def _rows(self) -> NDArray[np.int8]:
        """(artists, factors) the codes again, with each artist's in one cache line."""
        return np.ascontiguousarray(self.codes.T)

    @cached_property
    def _placed(self) -> tuple[Numbers, NDArray[np.int8]]:
        """The artists who have a vector, and their codes. Most have neither a fan nor a tag."""
        artists = numbers(np.flatnonzero(self.scales))
        return artists, self.codes.take(artists, axis=1)

    @lru_cache(maxsize=1)  # noqa: B019 - a list's reasons follow its scores
    def pulls(self, taste: Taste) -> tuple[Scores, Scores]:
        """How each of the listener's artists pulls their vector, and how much that lifts itself.

        The first, (own, factors), sums to the vector, scaled so that all scores have norm 1.
        """
        caution = CAUTION / max(taste.amount, 1)
        pulls: tuple[Scores, Scores] = _fold_in(
            self._rows,
            self.scales,
            self.confidence,
            self.spectrum,
            caution,
            taste.artists,
            taste.weights,
        )
        return pulls

    def scores(self, taste: Taste) -> Scores:
        """(artists,) No artist's score comes from the listener's weight on that same artist."""
        scores: Scores = _scores(*self._placed, self.scales, taste.artists, *self.pulls(taste))
        return scores

    def shares(self, taste: Taste, items: Numbers) -> Scores:
        """(own, items) the part of each item's score due to each own artist that resembles it."""
        shares: Scores = _shares(self._rows, self.scales, self.pulls(taste)[0], items)
        return shares


def _fondness(interactions: Interactions) -> Weights:
    """The likes, weighted by their playcounts to average 1 for each user."""
    fondness = interactions.likes.multiply(interactions.plays).tocsr().astype(np.float32)
    fondness.data **= np.float32(PLAYS_EXPONENT)
    lengths = np.diff(fondness.indptr)
    fondness.data /= np.repeat(fondness.sum(axis=1) / np.maximum(lengths, 1), lengths)
    return fondness


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _fold_in(
    rows: NDArray[np.int8],
    scales: Scores,
    confidence: Scores,
    spectrum: Scores,
    caution: float,
    artists: Numbers,
    weights: Scores,
) -> tuple[Scores, Scores]:
    """ALS's least squares for one listener, by coordinate descent on its dual."""
    own, factors = len(artists), len(spectrum)
    give = np.float32(1) / (spectrum + np.float32(caution))
    vectors = np.empty((own, factors), np.float32)
    for i in range(own):
        row, scale = rows[artists[i]], scales[artists[i]]
        for f in range(factors):
            vectors[i, f] = np.float32(row[f]) * scale
    pulls, leverage = np.empty((own, factors), np.float32), np.zeros(own, np.float32)
    for i in range(own):
        for f in range(factors):
            pulls[i, f] = vectors[i, f] * give[f]
            leverage[i] += pulls[i, f] * vectors[i, f]

    listener, forces = np.zeros(factors, np.float32), np.zeros(own, np.float32)
    for _ in range(SWEEPS):
        for i in range(own):
            sureness = confidence[artists[i]] * abs(weights[i])
            predicted = _dot(listener, vectors[i])
            wanted = np.sign(weights[i]) * (sureness + abs(weights[i])) - sureness * predicted
            step = (wanted - forces[i]) / (np.float32(1) + sureness * leverage[i])
            forces[i] += step
            for f in range(factors):
                listener[f] += step * pulls[i, f]

    squares = np.float32(1e-24)
    for f in range(factors):
        squares += listener[f] * listener[f] * spectrum[f]
    for i in range(own):
        force = forces[i] / np.sqrt(squares)
        leverage[i] *= force
        for f in range(factors):
            pulls[i, f] *= force
    return pulls, leverage


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _scores(
    placed: Numbers,
    codes: NDArray[np.int8],
    scales: Scores,
    own: Numbers,
    pulls: Scores,
    echoes: Scores,
) -> Scores:
    listener = np.zeros(len(codes), np.float32)
    for i in range(len(own)):
        for f in range(len(codes)):
            listener[f] += pulls[i, f]
    sums = np.zeros(len(placed), np.float32)
    for first in range(0, len(codes), AT_ONCE):
        for place in range(len(sums)):
            total = sums[place]
            for f in range(AT_ONCE):
                total += listener[first + f] * np.float32(codes[first + f, place])
            sums[place] = total
    scores = np.zeros(len(scales), np.float32)
    for place in range(len(placed)):
        artist = np.uint32(placed[place])
        scores[artist] = sums[place] * scales[artist]
    for i in range(len(own)):
        scores[own[i]] -= echoes[i]
    return scores


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _shares(rows: NDArray[np.int8], scales: Scores, pulls: Scores, items: Numbers) -> Scores:
    own, factors = pulls.shape
    shares, vector = np.zeros((own, len(items)), np.float32), np.empty(factors, np.float32)
    least = np.empty(own, np.float32)
    for i in range(own):
        least[i] = LEAST_COSINE * np.sqrt(_dot(pulls[i], pulls[i]))
    for j, item in enumerate(items):
        if item < len(rows):  # else newer than the fit
            for f in range(factors):
                vector[f] = np.float32(rows[item, f]) * scales[item]
            length = np.sqrt(_dot(vector, vector))
            for i in range(own):
                share = _dot(pulls[i], vector)
                shares[i, j] = share if share > least[i] * length else 0
    return shares


@njit(cache=True, fastmath=True, inline="always")
def _dot(a: Scores, b: Scores) -> np.float32:
    total = np.float32(0)
    for f in range(len(a)):
        total += a[f] * b[f]
    return total
