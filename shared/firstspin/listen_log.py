"""A listener's log: when they started which track, and how it was played."""

from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

from firstspin.preferences import mark

NO_TRACK = -1
UNKNOWN_SECONDS = 0xFFFF

ROW = np.dtype(
    [
        ("time", "<f8"),  # Unix seconds
        ("artist", "<i4"),
        ("track", "<i4"),  # or NO_TRACK
        ("seconds", "<u2"),  # for how long it played, or UNKNOWN_SECONDS
        ("origin", "<u2"),  # the low bits of its mark if it has one, or else of its source's
        ("how", "u1"),
    ]
)

Log = NDArray[np.void]  # of ROW, oldest first


class How(IntFlag):
    """The bits of a row's `how`. With none, the listener chose the track and played it through."""

    SKIPPED = 1  # evidence, and never a play
    BY_RADIO = 2  # it was reported with a ticket, so the radio chose it
    OWN_IDENTITY = 4  # known by a mark (of its ticket, id or place in a request), not by its time
    TRACK_NOT_KEPT = 8  # from format 1, which kept no track with a listen


def empty_log() -> Log:
    return np.empty(0, ROW)


def ticket_mark(ticket: str) -> int:
    """What a listen that was reported with this ticket is known by."""
    return mark(f"k{ticket}")


def ticket_origin(ticket: str) -> int:
    """The `origin` of that listen's row."""
    return ticket_mark(ticket) & 0xFFFF
