"""MPEG-7 Edge Histogram: how common five kinds of edge are in each of 4 × 4 regions."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from firstspin.arrays import Codes, Pixels, Scores
from firstspin.errors import TooLargeError
from firstspin.pictures.decoding import MAX_PIXELS
from firstspin.pictures.interface import Descriptor

_KINDS = 5
_SHORTEST_SIDE = 70
_BLOCKS = 1100  # about how many a picture is cut into
_WEAKEST_EDGE = 11

# The share of a region's blocks that each code stands for.
_LEVELS = np.array(
    [
        [0.010867, 0.057915, 0.099526, 0.144849, 0.195573, 0.260504, 0.358031, 0.530128],  # |
        [0.012266, 0.069934, 0.125879, 0.182307, 0.243396, 0.314563, 0.411728, 0.564319],  # ─
        [0.004193, 0.025852, 0.046860, 0.068519, 0.093286, 0.123490, 0.161505, 0.228960],  # ╱
        [0.004174, 0.025924, 0.046232, 0.067163, 0.089655, 0.115391, 0.151904, 0.217745],  # ╲
        [0.006778, 0.051667, 0.108650, 0.166257, 0.224226, 0.285691, 0.356375, 0.450972],  # other
    ]
)
_MIDWAY = (_LEVELS[:, :-1] + _LEVELS[:, 1:]) / 2


class EdgeHistogram(Descriptor):
    """Five codes from 0 to 7 for each region, in reading order.

    >>> stripes = np.zeros((128, 128, 3), np.uint8)
    >>> stripes[:, ::2] = 255
    >>> EdgeHistogram().describe(stripes)[:5].tolist()
    [7, 0, 0, 0, 0]
    """

    name = "eh"
    length = 16 * _KINDS

    def describe(self, pixels: Pixels) -> Codes:
        shares = _edge_shares(_enlarged(_grey(np.ascontiguousarray(pixels))))
        codes: Codes = (shares[..., None] > _MIDWAY).sum(axis=-1, dtype=np.uint8).ravel()
        return codes

    def distances(self, queries: Codes, codes: Codes) -> Scores:
        return cdist(self.features(queries), self.features(codes), "cityblock").astype(np.float32)

    def features(self, codes: Codes) -> Scores:
        """Edge shares of the regions, the whole, and 13 groups of four regions: 150 numbers."""
        regions = _LEVELS[np.arange(_KINDS), codes.reshape(-1, 4, 4, _KINDS)]
        parts = [
            regions.reshape(-1, 16 * _KINDS),
            5 * regions.mean(axis=(1, 2)),
            regions.mean(axis=1).reshape(-1, 4 * _KINDS),  # columns
            regions.mean(axis=2).reshape(-1, 4 * _KINDS),  # rows
            regions.reshape(-1, 2, 2, 2, 2, _KINDS).mean(axis=(2, 4)).reshape(-1, 4 * _KINDS),
            regions[:, 1:3, 1:3].mean(axis=(1, 2)),  # the centre
        ]
        return np.hstack(parts, dtype=np.float32)


@njit(cache=True, nogil=True)
def _grey(pixels: Pixels) -> NDArray[np.uint8]:
    channels = pixels.reshape(-1)
    grey = np.empty(len(channels) // 3, np.uint8)
    for i in range(len(grey)):
        grey[i] = np.uint16(channels[3 * i] + channels[3 * i + 1] + channels[3 * i + 2]) // 3
    return grey.reshape(pixels.shape[:2])


def _enlarged(grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Bilinear, repeating the border where the reference software reads past its buffer."""
    zoom = _SHORTEST_SIDE / min(grey.shape)
    if zoom <= 1:
        return grey
    if grey.size * zoom**2 > MAX_PIXELS:
        raise TooLargeError("the picture is too long and thin for Edge Histogram at native size")
    levels = grey.astype(np.float64)
    for _ in ("across", "down"):
        fraction, whole = np.modf(np.arange(int(levels.shape[1] * zoom + 0.5)) / zoom)
        near, far = (levels.take(whole.astype(int) + step, 1, mode="clip") for step in (0, 1))
        levels = (near + fraction * (far - near)).T
    return np.ascontiguousarray(levels + 0.5, np.uint8)


@njit(cache=True, nogil=True)
def _edge_shares(grey: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The share of each region's blocks that each kind of edge wins: (16, 5)."""
    height, width = grey.shape
    half = max(1, int(math.sqrt(height * width // _BLOCKS)) // 2)
    side = 2 * half
    across = width // side
    region_column = 4 * side * np.arange(across) // width
    wins = np.zeros((16, _KINDS + 1))  # the last column counts blocks with no edge
    quarters = np.empty((2, 2 * across))
    kinds = np.empty(across, np.uint8)
    for top in range(0, height - side + 1, side):
        _run_means(grey[top : top + half], quarters[0])
        _run_means(grey[top + half : top + side], quarters[1])
        for block in range(across):
            a, b = quarters[0, 2 * block], quarters[0, 2 * block + 1]
            c, d = quarters[1, 2 * block], quarters[1, 2 * block + 1]
            kinds[block] = _strongest_edge(a, b, c, d)
        first_region = 4 * (4 * top // height)
        for block in range(across):
            wins[first_region + region_column[block], kinds[block]] += 1
    blocks = np.maximum(wins.sum(axis=1), 1)  # a very long picture can leave a region with none
    shares: NDArray[np.float64] = wins[:, :_KINDS] / blocks.reshape(16, 1)
    return shares


@njit(cache=True, nogil=True, error_model="numpy")
def _run_means(rows: NDArray[np.uint8], means: NDArray[np.float64]) -> None:
    """Fill `means` with those of the squares that tile `rows` from the left."""
    side = len(rows)
    means[:] = 0
    for row in rows:
        for offset in range(side):
            for square in range(len(means)):
                means[square] += row[np.uint64(square * side + offset)]
    means /= side * side


@njit(cache=True, nogil=True, inline="always")
def _strongest_edge(a: float, b: float, c: float, d: float) -> int:
    """Of a block whose quarters are [[a, b], [c, d]]. Rounding settles ties: do not regroup."""
    kind, strongest = 0, abs((a + c) - (b + d))
    for other, strength in (
        (1, abs((a + b) - (c + d))),
        (2, math.sqrt(2) * abs(a - d)),
        (3, math.sqrt(2) * abs(b - c)),
        (4, 2 * abs(a - b - c + d)),
    ):
        if strength > strongest:
            kind, strongest = other, strength
    return kind if strongest >= _WEAKEST_EDGE else _KINDS
