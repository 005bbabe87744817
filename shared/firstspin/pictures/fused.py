"""Color Structure, Color Layout and Edge Histogram side by side."""

import numpy as np

from firstspin.arrays import Codes, Pixels, Scores
from firstspin.pictures.color_layout import ColorLayout
from firstspin.pictures.color_structure import ColorStructure
from firstspin.pictures.edge_histogram import EdgeHistogram
from firstspin.pictures.interface import Descriptor
from firstspin.pictures.l1 import l1_distances

_PARTS = (ColorStructure(), ColorLayout(), EdgeHistogram())
_LENGTHS = [part.length for part in _PARTS]
_STRETCH = np.array([1, 4, 32], np.uint8).repeat(_LENGTHS)  # codes of 8, 6 and 3 bits fill a byte
_SPREADS = (2.4, 0.5, 1.0)  # of each part's features, among photographs


class Fused(Descriptor):
    """Each part has the same say in the features. The distance is L1, so the index can serve it.

    >>> codes = Fused().describe_many([np.zeros((128, 128, 3), np.uint8)])
    >>> codes.shape, Fused().features(codes).shape
    ((1, 348), (1, 418))
    """

    name = "fused"
    length = sum(_LENGTHS)

    def describe(self, pixels: Pixels) -> Codes:
        return np.concatenate([part.describe(pixels) for part in _PARTS]) * _STRETCH

    def distances(self, queries: Codes, codes: Codes) -> Scores:
        distances: Scores = l1_distances(queries, codes)
        return distances

    def features(self, codes: Codes) -> Scores:
        pieces = np.split(codes // _STRETCH, np.cumsum(_LENGTHS)[:-1], axis=1)
        parts = zip(_PARTS, pieces, _SPREADS, strict=True)
        return np.hstack([part.features(piece) / spread for part, piece, spread in parts])
