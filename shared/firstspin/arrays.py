"""Names for the array types that cross module borders."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Pixels = NDArray[np.uint8]  # (height, width, 3), RGB
Codes = NDArray[np.uint8]  # (length,) for one picture's descriptor, (pictures, length) for many
Numbers = NDArray[np.int32]  # artists, tracks or users, by number; also counts of them
Scores = NDArray[np.float32]


def numbers(values: ArrayLike = ()) -> Numbers:
    return np.asarray(values, dtype=np.int32)


@dataclass(frozen=True, slots=True)
class Ragged:
    """Rows of different lengths, laid end to end.

    >>> rows = Ragged.of([[7, 8], [], [9]])
    >>> len(rows), rows.values.tolist(), rows.lengths.tolist()
    (3, [7, 8, 9], [2, 0, 1])
    """

    values: Numbers
    lengths: Numbers

    @classmethod
    def of(cls, rows: Iterable[ArrayLike] = ()) -> Self:
        arrays = [numbers(row) for row in rows]
        return cls(np.concatenate([numbers(), *arrays]), numbers([len(row) for row in arrays]))

    def __len__(self) -> int:
        return len(self.lengths)


NO_ROWS = Ragged.of()
