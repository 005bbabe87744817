"""MPEG-7 Color Layout: the lowest frequencies of the picture shrunk to 8 × 8 cells."""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from firstspin.arrays import Codes, Pixels, Scores
from firstspin.pictures.interface import Descriptor

_GRID = 8
_FIRST_WEIGHTS = ((2, 2, 2), (2, 1, 1), (4, 2, 2))  # of Y, Cb and Cr; later codes weigh 1

# The reference's cosines have 7 significant digits, and exact ones now and then give other codes.
_COSINES = np.array(
    [
        [float(f"{np.cos(np.pi * k * (x + 0.5) / 8) / (2 if k else 8**0.5):.7g}") for x in range(8)]
        for k in range(8)
    ]
)
_ZIGZAG = np.array(
    sorted(range(64), key=lambda i: (i // 8 + i % 8, i // 8 if (i // 8 + i % 8) % 2 else i % 8))
)


def _scale(starts: list[int], codes: list[int]) -> NDArray[np.uint8]:
    """The code of each level from 0 to 255, rising evenly from one start to the next."""
    return np.interp(np.arange(256), starts, codes).astype(np.uint8)


def _ac_scale() -> NDArray[np.uint8]:
    """The code of each coefficient from -256 to 239."""
    coefficient = np.arange(-256, 240)
    size = np.interp(abs(coefficient), [0, 64, 128, 256], [0, 64, 96, 128]).astype(int)
    return np.asarray((np.sign(coefficient) * size + 132) // 8, np.uint8)


_LUMA_DC = _scale([0, 64, 96, 160, 192, 256], [0, 16, 32, 96, 112, 128]) // 2
_CHROMA_DC = _scale([64, 96, 112, 144, 160, 192], [0, 8, 16, 48, 56, 64]).clip(max=63)
_AC = _ac_scale()


class ColorLayout(Descriptor):
    """The first `luma` codes of Y, then the first `chroma` codes of Cb and of Cr.

    >>> ColorLayout().describe(np.zeros((8, 8, 3), np.uint8)).tolist()
    [2, 16, 16, 16, 16, 16, 32, 16, 16, 32, 16, 16]
    """

    name = "cl"

    def __init__(self, luma: int = 6, chroma: int = 3) -> None:
        self.length = luma + 2 * chroma
        self._kept = np.arange(64) < np.array([[luma], [chroma], [chroma]])
        self._channel = self._kept.nonzero()[0]
        weights = np.pad(_FIRST_WEIGHTS, [(0, 0), (0, 61)], constant_values=1)
        self._stretch = np.sqrt(weights[self._kept])

    def describe(self, pixels: Pixels) -> Codes:
        for axis in (0, 1):
            if pixels.shape[axis] < _GRID:
                pixels = pixels.repeat(_GRID, axis)
        spectrum = _COSINES @ _cell_means(np.ascontiguousarray(pixels)) @ _COSINES.T
        coefficients = np.floor(spectrum + 0.499999).astype(int).reshape(3, 64)[:, _ZIGZAG]
        means = coefficients[:, 0] // 8
        coefficients[0] = coefficients[0] / 2  # rounds toward zero
        codes: Codes = _AC.take(coefficients + 256, mode="clip")
        codes[:, 0] = _LUMA_DC[means[0]], _CHROMA_DC[means[1]], _CHROMA_DC[means[2]]
        return codes[self._kept]

    def distances(self, queries: Codes, codes: Codes) -> Scores:
        """The three channels' weighted Euclidean distances, added up."""
        ours, theirs = queries * self._stretch, codes * self._stretch
        distances = np.zeros((len(queries), len(codes)), np.float32)
        for channel in range(3):
            columns = self._channel == channel
            distances += cdist(ours[:, columns], theirs[:, columns])
        return distances

    def features(self, codes: Codes) -> Scores:
        return np.asarray(codes * self._stretch / 64, np.float32)

    def fields(self, codes: Codes) -> dict[str, object]:
        names = ("y", "cb", "cr")
        return {name: codes[self._channel == i].tolist() for i, name in enumerate(names)}


@njit(cache=True, nogil=True)
def _cell_means(pixels: Pixels) -> NDArray[np.float64]:
    """Y, Cb and Cr of each cell, rounded down: (3, 8, 8)."""
    height, width, _ = pixels.shape
    means = np.empty((3, _GRID, _GRID))
    # Cell c spans edges[c] up to edges[c + 1].
    row_edges = -(-np.arange(_GRID + 1) * height // _GRID)
    column_edges = -(-np.arange(_GRID + 1) * width // _GRID)
    for down in range(_GRID):
        totals = np.zeros((3, width))
        for row in range(row_edges[down], row_edges[down + 1]):
            channels = pixels[row].reshape(-1)
            for x in range(width):
                red, green, blue = channels[3 * x], channels[3 * x + 1], channels[3 * x + 2]
                luma = (0.299 * red + 0.587 * green + 0.114 * blue) / 256
                totals[0, x] += np.floor(219 * luma + 16.5)
                totals[1, x] += np.floor(224 * 0.564 * (blue / 256 - luma) + 128.5)
                totals[2, x] += np.floor(224 * 0.713 * (red / 256 - luma) + 128.5)
        for across in range(_GRID):
            left, right = column_edges[across], column_edges[across + 1]
            area = (right - left) * (row_edges[down + 1] - row_edges[down])
            for channel in range(3):
                means[channel, down, across] = totals[channel, left:right].sum() // area
    return means
