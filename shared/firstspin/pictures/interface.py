"""What every descriptor offers."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from firstspin.arrays import Codes, Numbers, Pixels, Scores


class Descriptor(Protocol):
    """A way to sum a picture up in `length` bytes, and to compare such summaries."""

    name: str
    length: int

    def describe(self, pixels: Pixels) -> Codes:
        """(height, width, 3) → (length,)."""

    def describe_many(self, pixels_list: Sequence[Pixels]) -> Codes:
        """→ (pictures, length)."""
        rows = [self.describe(pixels) for pixels in pixels_list]
        return np.array(rows, np.uint8).reshape(-1, self.length)

    def measure(self, pixels_list: Sequence[Pixels]) -> Codes:
        """A row for each picture, which `encode` turns into its codes.

        Evaluations take these two steps, because a descriptor may learn from a collection. For one
        that learns nothing, the measures are the codes.
        """
        return self.describe_many(pixels_list)

    def encode(self, measures: Codes, training: Numbers, seed: int) -> Codes:
        """→ (pictures, length), having learned from the rows `training` and no others."""
        return measures

    def distances(self, queries: Codes, codes: Codes) -> Scores:
        """(queries, length), (pictures, length) → (queries, pictures)."""

    def features(self, codes: Codes) -> Scores:
        """(pictures, length) → (pictures, features), fit for a linear model."""

    def fields(self, codes: Codes) -> dict[str, object]:
        """One picture's codes under the standard's names, where it has names for their parts."""
        return {}
