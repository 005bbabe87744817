"""The learned scorer: a small neural network that corrects each candidate's plain score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.arrays import Scores

HIDDEN, INNER = 48, 16  # units of the two layers
EPOCHS = 8
BATCH = 32  # lessons
RATE = 6e-3
DECAY = 0.5  # pulls the weights to 0, and so the score to the plain one
MOST_COUNTED = 20  # right answers of one lesson; more add no weight to it
ROWS_A_PRODUCT = 64  # for a larger one BLAS would wake its threads, and lose more than it gains
_ONE = int(np.float32(1).view(np.int32))


@dataclass(frozen=True, eq=False, slots=True)
class Lesson:
    """A sample of the candidates at one moment of a log, and which of them were then played."""

    features: Scores  # (candidates, features)
    moment: Scores  # the features that they share
    plain: Scores  # their plain scores
    played: NDArray[np.bool_]
    stands_for: Scores  # how many candidates each was drawn from


@dataclass(frozen=True, eq=False)
class Network:
    scales: Scores  # (inputs,) a feature counts by its logarithm from about 1 / scale on
    first: Scores  # (inputs + 1, HIDDEN); the last row holds the biases
    second: Scores  # (HIDDEN + 1, INNER)
    last: Scores  # (INNER,)

    @classmethod
    def fit(cls, lessons: Sequence[Lesson], seed: int = 0) -> Self:
        """Makes the played candidates likely under a softmax over each lesson, by AdamW."""
        draws = np.random.default_rng(seed)
        inputs, scales = _inputs(lessons)
        mean, spread = inputs[::7].mean(axis=0), inputs[::7].std(axis=0) + np.float32(0.05)
        mean[-1], spread[-1] = 0, 1
        inputs -= mean
        inputs /= spread
        sizes = np.array([len(lesson.plain) for lesson in lessons])
        offsets = np.concatenate([np.log(each.plain * each.stands_for) for each in lessons])
        answers = np.concatenate([each.played * each.stands_for for each in lessons])

        shapes = (inputs.shape[1], HIDDEN), (HIDDEN + 1, INNER), (INNER,)
        weights = [draws.standard_normal(shape, np.float32) / shape[0] ** 0.5 for shape in shapes]
        weights[-1] *= 0.1
        optimiser = _AdamW(weights, steps=EPOCHS * -(-len(lessons) // BATCH))
        for rows, lengths in _batches(sizes, draws):
            optimiser.step(_gradients(weights, inputs[rows], offsets[rows], answers[rows], lengths))

        # Serving then needs no pass of its own to standardise the inputs.
        first = weights[0] / spread[:, None]
        first[-1] -= mean @ first
        return cls(scales, first, weights[1], weights[2])

    def scores(self, features: Scores, moment: Scores, plain: Scores) -> Scores:
        """(candidates,) each in proportion to the chance that it is played."""
        own = features.shape[1]
        shared = _squashed(moment[None], self.scales[own:])[0] @ self.first[own:-1] + self.first[-1]
        inputs = _squashed(features, self.scales[:own])
        scores: Scores = _forward(inputs, shared, plain, self.first[:own], self.second, self.last)
        return scores


@njit(cache=True, nogil=True, fastmath=True)
def _squashed(features: Scores, scales: Scores) -> Scores:
    """About log2(1 + feature × scale). A float's bits, read as an integer, are its logarithm."""
    squashed = np.empty_like(features)
    for row in range(len(features)):
        for f in range(len(scales)):
            bits = np.float32(np.float32(1) + features[row, f] * scales[f]).view(np.int32)
            squashed[row, f] = np.float32(np.int32(bits - _ONE)) * np.float32(2.0**-23)
    return squashed


@njit(cache=True, nogil=True, fastmath=True)
def _forward(
    inputs: Scores, shared: Scores, plain: Scores, first: Scores, second: Scores, last: Scores
) -> Scores:
    scores = np.empty(len(plain), np.float32)
    for start in range(0, len(plain), ROWS_A_PRODUCT):
        hidden = _layer(inputs[start : start + ROWS_A_PRODUCT], first, shared)
        for row, correction in enumerate(_layer(hidden, second[:-1], second[-1]) @ last):
            scores[start + row] = plain[start + row] * np.exp(min(max(correction, -30), 30))
    return scores


@njit(cache=True, nogil=True, fastmath=True)
def _layer(inputs: Scores, weights: Scores, biases: Scores) -> Scores:
    outputs = inputs @ weights
    for row in range(len(outputs)):
        for unit in range(len(biases)):
            outputs[row, unit] = max(outputs[row, unit] + biases[unit], np.float32(0))
    return outputs


def _inputs(lessons: Sequence[Lesson]) -> tuple[Scores, Scores]:
    """All the lessons' squashed features with a last column of ones, and the features' scales."""
    moments = np.stack([np.append(lesson.moment, np.float32(1)) for lesson in lessons])
    shared = np.repeat(moments, [len(lesson.plain) for lesson in lessons], axis=0)
    raw = np.hstack([np.concatenate([lesson.features for lesson in lessons]), shared])
    usual = [column[column > 1e-6] for column in raw[:: len(raw) // 20_000 + 1].T]
    scales = np.array([1 / np.quantile(own, 0.25) if len(own) else 0 for own in usual], np.float32)
    return _squashed(raw, scales), scales[:-1]


def _batches(
    sizes: NDArray[np.int64], draws: np.random.Generator
) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
    """The rows of some lessons, and how many each has."""
    ends = np.cumsum(sizes)
    for _ in range(EPOCHS):
        for batch in np.array_split(draws.permutation(len(sizes)), -(-len(sizes) // BATCH)):
            lengths = sizes[batch]
            shifts = np.repeat(ends[batch] - np.cumsum(lengths), lengths)
            yield np.arange(len(shifts)) + shifts, lengths


def _gradients(
    weights: list[Scores],
    inputs: Scores,
    offsets: Scores,
    answers: Scores,
    lengths: NDArray[np.int64],
) -> list[Scores]:
    first, second, last = weights
    hidden = np.maximum(inputs @ first, 0)
    inner = np.maximum(hidden @ second[:-1] + second[-1], 0)
    logits, starts = inner @ last + offsets, np.cumsum(lengths) - lengths
    chances = np.exp(logits - np.repeat(np.maximum.reduceat(logits, starts), lengths))
    chances /= np.repeat(np.add.reduceat(chances, starts), lengths)
    right = np.repeat(np.add.reduceat(answers, starts), lengths)

    at_output = (chances - answers / right) * np.sqrt(np.minimum(right, MOST_COUNTED))
    at_inner = np.outer(at_output, last) * (inner > 0)
    at_hidden = at_inner @ second[:-1].T * (hidden > 0)
    at_second = np.vstack([hidden.T @ at_inner, at_inner.sum(axis=0)])
    return [inputs.T @ at_hidden, at_second, at_output @ inner]


class _AdamW:
    """Changes the weights in place, at a rate that warms up and then falls to 0."""

    def __init__(self, weights: list[Scores], steps: int) -> None:
        self._weights, self._steps, self._taken = weights, steps, 0
        self._means = [np.zeros_like(each) for each in weights]
        self._squares = [np.zeros_like(each) for each in weights]

    def step(self, gradients: list[Scores]) -> None:
        self._taken += 1
        rate = RATE * min(1, self._taken / 20) * (1 - self._taken / self._steps)
        for weight, gradient, mean, square in zip(
            self._weights, gradients, self._means, self._squares, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            size = np.sqrt(square / (1 - 0.99**self._taken)) + 1e-8
            weight -= rate * (mean / size + DECAY * weight)
