"""What is known of every track, as arrays. A track's number is its index."""

from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

NO_ARTIST = -1
LISTENERS_TO_BE_PUBLIC = 3  # a title is a listener's own text until this many have reported it

FACT = np.dtype(
    [
        ("artist", "<i4"),  # NO_ARTIST for a number that is not in use
        ("album", "<u4"),  # equal for the tracks of one album; 0 if it is not known
        ("seconds", "<u2"),  # its duration; 0 if it is not known
        ("flags", "u1"),
    ]
)

TrackFacts = NDArray[np.void]  # of FACT


class TrackFlag(IntFlag):
    """A track that is neither LISTED nor PUBLIC may be served only to those who reported it."""

    LISTED = 1  # the catalogue has it
    PUBLIC = 2  # several listeners have reported it
    EXPLICIT = 4
    UNPLAYABLE = 8
    WITHDRAWN = 16
