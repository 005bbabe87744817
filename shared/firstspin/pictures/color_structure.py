"""MPEG-7 Color Structure: for each colour, the share of 8 × 8 windows that hold it."""

import numpy as np
from numba import njit
from numpy import float32 as f32
from numpy.typing import NDArray

from firstspin.arrays import Codes, Pixels, Scores
from firstspin.errors import InputError
from firstspin.pictures.interface import Descriptor
from firstspin.pictures.l1 import l1_distances

_WINDOW = 8
_BAND = 64  # window rows counted at once, one to each bit of a word

# The HMMD colour space is cut into five subspaces by Diff, the largest channel less the smallest.
_LOWEST_DIFF = (0, 6, 20, 60, 110)
_SUBSPACES = {  # hue levels, sum levels and first bin of each
    256: [(1, 32, 224), (4, 8, 192), (16, 4, 128), (16, 4, 64), (16, 4, 0)],
    128: [(1, 16, 112), (4, 4, 96), (8, 4, 64), (8, 4, 32), (8, 4, 0)],
    64: [(1, 8, 56), (4, 4, 40), (4, 4, 24), (8, 2, 8), (8, 1, 0)],
    32: [(1, 8, 24), (4, 4, 8), (4, 4, 8), (4, 1, 4), (4, 1, 0)],
}
_FINEST = tuple(map(tuple, np.column_stack([_LOWEST_DIFF, _SUBSPACES[256]]).astype(f32)))

# A share is coded on five linear stretches, the finest near zero.
_STRETCH_EDGES = (1e-12, 0.037, 0.08, 0.195, 0.32, 1.0)
_STRETCH_FIRST_CODES = (1, 26, 46, 81, 116, 256)


class ColorStructure(Descriptor):
    """One code for each of 256, 128, 64 or 32 colours.

    >>> black = np.zeros((16, 16, 3), np.uint8)
    >>> codes = ColorStructure(bins=32).describe(black)
    >>> len(codes), int(codes.argmax()), int(codes.max())
    (32, 24, 255)
    """

    name = "cs"

    def __init__(self, bins: int = 256) -> None:
        if bins not in _SUBSPACES:
            raise InputError(f"Color Structure has 256, 128, 64 or 32 bins, not {bins}")
        self.length = bins
        self._merged_bin = merged_bins(bins)

    def describe(self, pixels: Pixels) -> Codes:
        bins = colour_bins(_subsampled(pixels))
        if bins.shape[1] > bins.shape[0]:  # the same windows, in far less memory for a long strip
            bins = np.ascontiguousarray(bins.T)
        counts, windows = _count_windows(bins)
        codes: Codes = _amplitude_codes(counts, windows, self._merged_bin, self.length)
        return codes

    def distances(self, queries: Codes, codes: Codes) -> Scores:
        distances: Scores = l1_distances(queries, codes)
        return distances

    def features(self, codes: Codes) -> Scores:
        # The root lets rare colours count, and brings Euclidean distance close to L1.
        return np.sqrt(codes / np.float32(255), dtype=np.float32)


def merged_bins(bins: int) -> NDArray[np.uint8]:
    """For each of the 256 bins, the one of `bins` that it falls in."""
    merged = np.empty(256, np.uint8)
    for fine, coarse in zip(_SUBSPACES[256], _SUBSPACES[bins], strict=True):
        (hues, sums, first), (new_hues, new_sums, new_first) = fine, coarse
        hue, level = np.indices((hues, sums))
        cell = hue * new_hues // hues * new_sums + level * new_sums // sums
        merged[first + hue * sums + level] = new_first + cell
    return merged


def _subsampled(pixels: Pixels) -> Pixels:
    height, width, _ = pixels.shape
    step = 1
    while height * width >= 2**17 * step**2:
        step *= 2
    rows, columns = max(1, height // step), max(1, width // step)
    return np.ascontiguousarray(pixels[::step, ::step][:rows, :columns])


@njit(cache=True, nogil=True, error_model="numpy")
def colour_bins(pixels: Pixels) -> NDArray[np.uint8]:
    """Each pixel's bin of 256: contiguous (height, width, 3) → (height, width)."""
    channels = pixels.reshape(-1)
    bins = np.empty(len(channels) // 3, np.uint8)
    for i in range(len(bins)):
        red, green, blue = channels[3 * i], channels[3 * i + 1], channels[3 * i + 2]
        bins[i] = np.int32(_colour_bin(f32(red), f32(green), f32(blue)))
    return bins.reshape(pixels.shape[:2])


@njit(cache=True, error_model="numpy", inline="always")
def _colour_bin(red: f32, green: f32, blue: f32) -> f32:
    """Single precision is exact for all 2²⁴ colours, and vectorised it beats a lookup table."""
    high, low = max(red, green, blue), min(red, green, blue)
    diff = high - low
    if red == high:
        start, lean = f32(360 if green < blue else 0), green - blue
    elif green == high:
        start, lean = f32(120), blue - red
    else:
        start, lean = f32(240), red - green
    hue = start + np.floor(f32(60) * lean / max(diff, f32(1)) + f32(0.5))
    lowest, hues, sums, first = _FINEST[0]
    for subspace in range(1, len(_FINEST)):
        if diff >= _FINEST[subspace][0]:
            lowest, hues, sums, first = _FINEST[subspace]
    hue_level = np.floor(hue * hues / f32(360)) if hue < f32(360) else f32(0)
    brightness = np.ceil((high + low) / f32(2))
    sum_level = np.floor((brightness - lowest / f32(2)) * sums / (f32(255) - lowest))
    colour: f32 = first + hue_level * sums + min(sum_level, sums - f32(1))
    return colour


@njit(cache=True)
def _bit_count(word: np.uint64) -> int:
    count = 0
    while word:  # LLVM knows this loop, and emits one instruction for it
        word &= word - np.uint64(1)
        count += 1
    return count


@njit(cache=True, nogil=True)
def _count_windows(bins: NDArray[np.uint8]) -> tuple[NDArray[np.int64], int]:
    """How many windows hold each bin, and how many windows there are.

    Bit j of `holds[bin, column]` says that the column holds the bin within the band's window row
    j, so the OR of 8 adjacent words answers for 64 windows. A picture smaller than the window is
    counted as if its last row or column were repeated to fill it.
    """
    height, width = bins.shape
    down, across = max(1, height - _WINDOW + 1), max(1, width - _WINDOW + 1)
    counts = np.zeros(256, np.int64)
    holds = np.zeros((256, width + _WINDOW), np.uint64)
    present = np.zeros(256, np.bool_)
    ones = ~np.uint64(0)
    for top in range(0, down, _BAND):
        rows = min(_BAND, down - top)
        for row in range(min(rows + _WINDOW - 1, height)):
            first, last = max(0, row - _WINDOW + 1), min(row, rows - 1)
            windows = (ones << np.uint64(first)) & (ones >> np.uint64(_BAND - 1 - last))
            line = bins[top + row]
            for column in range(width):
                colour = line[column]
                holds[colour, column] |= windows
                present[colour] = True
        for colour in range(256):
            if present[colour]:
                words = holds[colour]
                total = 0
                for column in range(across):
                    word = np.uint64(0)
                    for offset in range(_WINDOW):
                        word |= words[column + offset]
                    total += _bit_count(word)
                counts[colour] += total
                words[:] = 0
                present[colour] = False
    return counts, down * across


@njit(cache=True, nogil=True)
def _amplitude_codes(
    counts: NDArray[np.int64], windows: int, merged_bin: NDArray[np.uint8], bins: int
) -> Codes:
    totals = np.zeros(bins, np.int64)
    for colour in range(256):
        totals[merged_bin[colour]] += counts[colour]
    codes = np.zeros(bins, np.uint8)
    for present in np.flatnonzero(totals):
        share = min(totals[present], windows) / windows
        stretch = 0
        while stretch < 4 and share >= _STRETCH_EDGES[stretch + 1]:
            stretch += 1
        start, end = _STRETCH_EDGES[stretch], _STRETCH_EDGES[stretch + 1]
        first, beyond = _STRETCH_FIRST_CODES[stretch], _STRETCH_FIRST_CODES[stretch + 1]
        codes[present] = min(255, int(first + (share - start) * ((beyond - first) / (end - start))))
    return codes
