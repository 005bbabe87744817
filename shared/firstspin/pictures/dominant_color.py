"""MPEG-7 Dominant Color: a picture's few main colours, and how much of it each covers."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.arrays import Codes, Pixels, Scores
from firstspin.pictures.clustering import ALIKE, MAX_CLUSTERS, Centres, cluster, squared_gap
from firstspin.pictures.interface import Descriptor
from firstspin.pictures.luv import Points, to_luv, to_rgb

_HEADER = 2  # the number of colours, and the spatial coherency
_FIELDS = 7
_PERCENTAGE, _RGB, _VARIANCE = 0, slice(1, 4), slice(4, 7)
_HIGH_VARIANCE = 50
_FEATURE_LEVELS = np.linspace(0, 255, 4)


class DominantColor(Descriptor):
    """The number of colours and their spatial coherency, then eight slots, unused ones zero.

    A slot holds a percentage out of 31, 8-bit RGB, and a high-variance flag for L, u and v.

    >>> DominantColor().describe(np.full((96, 96, 3), (200, 30, 60), np.uint8))[:9].tolist()
    [1, 30, 31, 200, 30, 60, 0, 0, 0]
    """

    name = "dc"
    length = _HEADER + MAX_CLUSTERS * _FIELDS

    def describe(self, pixels: Pixels) -> Codes:
        points = to_luv(pixels)
        clusters = cluster(points)
        codes = np.zeros(self.length, np.uint8)
        codes[:_HEADER] = (
            len(clusters.centres),
            _coherency(points, clusters.centres, pixels.shape[1]),
        )
        slots = _slots(codes)[0, : len(clusters.centres)]
        slots[:, _PERCENTAGE] = 31.99999 * clusters.shares
        slots[:, _RGB] = to_rgb(clusters.centres.T)
        slots[:, _VARIANCE] = clusters.variances > _HIGH_VARIANCE
        return codes

    def distances(self, queries: Codes, codes: Codes) -> Scores:
        distances: Scores = _distances(*_weighted_colours(queries), *_weighted_colours(codes))
        return distances

    def features(self, codes: Codes) -> Scores:
        """The root of a 4 × 4 × 4 histogram, each colour shared among the cells around it."""
        gaps = abs(_slots(codes)[..., _RGB, None] - _FEATURE_LEVELS) / _FEATURE_LEVELS[1]
        red, green, blue = np.moveaxis(np.maximum(1 - gaps, 0), 2, 0)
        histogram = np.einsum("ps,psr,psg,psb->prgb", _weights(codes), red, green, blue)
        return np.asarray(np.sqrt(histogram).reshape(-1, len(_FEATURE_LEVELS) ** 3), np.float32)

    def fields(self, codes: Codes) -> dict[str, object]:
        """As the reference software reports them: 5-bit colours, and none under 1/32."""
        colours = [
            {
                "percentage": int(slot[_PERCENTAGE]),
                "rgb": (slot[_RGB] // 8).tolist(),
                "variance": slot[_VARIANCE].tolist(),
            }
            for slot in _slots(codes)[0]
            if slot[_PERCENTAGE]
        ]
        return {"spatial_coherency": int(codes[1]), "colours": colours}


def _slots(codes: Codes) -> Codes:
    return codes[..., _HEADER:].reshape(-1, MAX_CLUSTERS, _FIELDS)


def _weights(codes: Codes) -> NDArray[np.float64]:
    used = np.arange(MAX_CLUSTERS) < codes[:, :1]
    weights = np.where(used, _slots(codes)[..., _PERCENTAGE] + 0.5, 0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float64)


def _weighted_colours(codes: Codes) -> tuple[NDArray[np.float64], Points]:
    """(pictures, slots) of weights, and the colours as (3, pictures × slots)."""
    return _weights(codes), to_luv(_slots(codes)[..., _RGB])


def _coherency(points: Points, centres: Centres, width: int) -> int:
    """From 1 to 31: how often a pixel's neighbours share its dominant colour."""
    near = _near_centres(points, centres)
    claimed = near & -near  # the first centre that each pixel is near
    # As in the reference software, a row's last pixel touches the next row's first.
    agreeing = sum(
        np.count_nonzero(claimed[step:] & near[: len(near[step:])])
        + np.count_nonzero(near[step:] & claimed[: len(near[step:])])
        for step in (1, width - 1, width, width + 1)
    )
    share = agreeing / (8 * len(near))
    return 1 if share < 0.7 else 2 + int(29 * (share - 0.7) / 0.3 + 0.5)


@njit(cache=True, nogil=True)
def _near_centres(points: Points, centres: Centres) -> NDArray[np.uint8]:
    """For each point, a bit for each centre that it is near."""
    near = np.zeros(points.shape[1], np.uint8)
    for bit, (light, u, v) in enumerate(centres):
        for i in range(len(near)):
            near[i] |= (squared_gap(points, i, (light, u, v)) < ALIKE) << bit
    return near


@njit(cache=True, nogil=True, error_model="numpy")
def _distances(
    query_weights: NDArray[np.float64],
    query_colours: Points,
    weights: NDArray[np.float64],
    colours: Points,
) -> Scores:
    distances = np.empty((len(query_weights), len(weights)), np.float32)
    own = (weights**2).sum(axis=1)
    reach = np.float32(1.2 * math.sqrt(ALIKE))
    for query, shares in enumerate(query_weights):
        matched = np.zeros(weights.size)  # how much of the query each colour resembles
        for slot in np.flatnonzero(shares):
            light, u, v = query_colours[:, query * MAX_CLUSTERS + slot]
            share = shares[slot]
            for i in range(len(matched)):
                gap = squared_gap(colours, i, (light, u, v))
                matched[i] += share * (gap < ALIKE) * (1 - np.sqrt(gap) / reach)
        query_own = (shares**2).sum()
        for picture in range(len(weights)):
            squared = query_own + own[picture]
            for other in range(MAX_CLUSTERS):
                squared -= 2 * weights[picture, other] * matched[picture * MAX_CLUSTERS + other]
            distances[query, picture] = math.sqrt(squared) if squared > 1e-7 else 0
    return distances
