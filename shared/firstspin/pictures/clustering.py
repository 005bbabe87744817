"""Up to eight clusters of a picture's colours, found as the MPEG-7 reference software does.

Lloyd's algorithm starts from one cluster and splits the worst whenever progress slows. Clusters
that end up alike are then merged. The kernels go through the points once for each cluster, with
no branch, so that they compile to vector instructions.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.pictures.luv import Points

MAX_CLUSTERS = 8
ALIKE = 255  # the squared distance within which two colours count as one

_SPLIT_BELOW, _STOP_AT = 0.02, 0.01  # a round's gain, as a share of the error before it
_RUN = 1024  # points summed in single precision before the sum joins a double

Centres = NDArray[np.float32]  # (clusters, 3)
Labels = NDArray[np.int32]  # each point's cluster
Figures = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Clusters:
    centres: Centres
    shares: Figures
    variances: Figures  # (clusters, 3)


def cluster(points: Points) -> Clusters:
    labels = np.zeros(points.shape[1], np.int32)
    centres = _merged(*_grown(points, labels))
    _assign(points, centres, labels)
    centres, counts = _means(points, labels, len(centres))
    centres, counts = centres[counts > 0], counts[counts > 0]
    _assign(points, centres, labels)
    variances = _squared_errors(points, labels, centres) / counts[:, None]
    return Clusters(centres, counts / len(labels), variances)


def _grown(points: Points, labels: Labels) -> tuple[Centres, Figures]:
    clusters, error = 1, 0.0
    while True:
        centres, counts = _means(points, labels, clusters)
        before, error = error, _assign(points, centres, labels)
        gain = (before - error) / before if before else 0
        if gain < _SPLIT_BELOW and clusters < MAX_CLUSTERS:
            _assign(points, _split_worst(points, labels, centres, counts), labels)
            clusters += 1
        elif gain <= _STOP_AT:
            return centres[counts > 0], counts[counts > 0]


@njit(cache=True, nogil=True)
def _split_worst(points: Points, labels: Labels, centres: Centres, counts: Figures) -> Centres:
    errors = _squared_errors(points, labels, centres)
    worst = errors.sum(axis=1).argmax()
    offset = 0.1 * np.sqrt(errors[worst] / max(counts[worst], 1))
    centres = np.concatenate((centres, centres[worst : worst + 1]))
    centres[worst] -= offset
    centres[-1] += offset
    return centres


def _merged(centres: Centres, counts: Figures) -> Centres:
    while True:
        gaps = ((centres[:, None] - centres) ** 2).sum(axis=2)
        np.fill_diagonal(gaps, np.inf)
        if gaps.min() > ALIKE:
            return centres
        kept, gone = pair = list(divmod(int(gaps.argmin()), len(centres)))
        centres[kept] = counts[pair] @ centres[pair] / counts[pair].sum()
        counts[kept] += counts[gone]
        centres, counts = np.delete(centres, gone, axis=0), np.delete(counts, gone)


@njit(cache=True, nogil=True, inline="always")
def squared_gap(points: Points, index: int, centre: tuple[float, float, float]) -> float:
    at = np.uint64(index)  # unsigned, or the check for a negative index prevents vectorising
    light, u, v = points[0, at] - centre[0], points[1, at] - centre[1], points[2, at] - centre[2]
    gap: float = light * light + u * u + v * v
    return gap


@njit(cache=True, nogil=True)
def _assign(points: Points, centres: Centres, labels: Labels) -> float:
    """Label each point with its nearest centre, and return the total squared distance."""
    error = 0.0
    nearest = np.empty(_RUN, np.float32)
    for start in range(0, len(labels), _RUN):
        run = labels[start : start + _RUN]
        nearest[:] = np.inf
        run[:] = 0
        for label, (light, u, v) in enumerate(centres):
            for i in range(len(run)):
                gap = squared_gap(points, start + i, (light, u, v))
                run[i] = max(run[i], np.int32(label * (gap < nearest[i])))  # labels only rise
                nearest[i] = min(gap, nearest[i])
        error += float(_total(nearest[: len(run)]))
    return error


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _total(values: NDArray[np.float32]) -> np.float32:
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i]
    return total


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _means(points: Points, labels: Labels, clusters: int) -> tuple[Centres, Figures]:
    """Each cluster's centre, which is black for an empty one, and its size."""
    totals, counts = np.zeros((clusters, 3)), np.zeros(clusters)
    for start in range(0, len(labels), _RUN):
        for label in range(clusters):
            count = light = u = v = np.float32(0)
            for i in range(np.uint64(start), np.uint64(min(start + _RUN, len(labels)))):
                member = np.float32(labels[i] == np.int32(label))
                count += member
                light += member * points[0, i]
                u += member * points[1, i]
                v += member * points[2, i]
            counts[label] += count
            for axis, total in enumerate((light, u, v)):
                totals[label, axis] += total
    return (totals / np.maximum(counts, 1).reshape(-1, 1)).astype(np.float32), counts


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _squared_errors(points: Points, labels: Labels, centres: Centres) -> Figures:
    """Of each cluster along each axis: (clusters, 3)."""
    errors = np.zeros(centres.shape)
    for start in range(0, len(labels), _RUN):
        for label, (centre_light, centre_u, centre_v) in enumerate(centres):
            light = u = v = np.float32(0)
            for i in range(np.uint64(start), np.uint64(min(start + _RUN, len(labels)))):
                member = np.float32(labels[i] == np.int32(label))
                light += member * np.square(points[0, i] - centre_light)
                u += member * np.square(points[1, i] - centre_u)
                v += member * np.square(points[2, i] - centre_v)
            for axis, total in enumerate((light, u, v)):
                errors[label, axis] += total
    return errors
