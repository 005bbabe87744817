"""What format 1 kept, as plain values. Users and artists are numbers, and times Unix seconds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

HISTORY_ROW = np.dtype([("artist", "<i8"), ("time", "<i8")])


class Title(NamedTuple):
    title: str
    operator_id: str  # or ''
    plays: int  # the catalogue added a title with none, and each listen added one


@dataclass(frozen=True)
class OldArtist:
    number: int
    name: str
    operator_id: str | None
    catalog: dict[str, bytes]  # a field's name -> its JSON
    titles: list[Title]


class Coverage(NamedTuple):
    """Of an artist's total: the last second that it covers, and the snapshot that it came in."""

    until: int
    snapshot: int


class RecentTrack(NamedTuple):
    artist: int
    digest: int
    time: int


class Picture(NamedTuple):
    uploaded: int  # the version of the latest upload or removal
    described: int  # and of the latest that has been dealt with
    descriptor: str
    codes: bytes  # empty for a flat picture
    thumbnail: bytes
    pending_pixels: bytes


class Token(NamedTuple):
    digest: str
    issued_at: float


@dataclass(frozen=True)
class OldUser:
    number: int
    name: str
    erased_at: float  # when an earlier user of this name was erased, or 0
    plays: dict[int, int]
    totals: dict[int, Coverage]
    history: NDArray[np.void]  # of HISTORY_ROW, in the order of arrival
    marks: NDArray[np.int64]  # sorted
    recent: list[RecentTrack]
    opinions: dict[int, int]  # 1 for a pick and -1 for a dislike
    picture: Picture | None
    token: Token | None
    group: str | None
    city: str | None


class OldModel(NamedTuple):
    version: int
    fitted_on: bytes  # JSON
    chunks: list[bytes]  # of an .npz file


class UnreadEvent(NamedTuple):
    entry_id: str
    key: bytes
    value: bytes
