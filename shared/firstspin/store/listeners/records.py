"""A listener's record: one hash that holds all that is theirs."""

from collections.abc import Iterable
from typing import Self

import msgspec
import numpy as np

from firstspin.store import keys

# Its fields. Those that end in a colon are followed by a number or a digest.
ACCOUNT = "a"
COUNTS = "c"  # counts.COUNT for each artist played, as of some time ago
RECOUNTS = "r"  # the same, for the artists whose counts have changed since
TOTALS = "t"  # counts.TOTAL for each artist that has had a total
TAIL = "l"  # listen_log.ROW for each of the latest listens
CHUNKS = "k"  # chunks.CHUNK for each sealed part of the log
CHUNK = "k:"  # + its digest: those rows, compressed
MARKS = "m:"  # + a page: marks.MARK for each report that is not known by its time
OPINIONS = "o"  # OPINION for each artist picked or disliked
THUMBS = "h"  # THUMB for each track
DETAILS = "d"
PICTURE = "p"
THUMBNAIL = "j"
PIXELS = "x"  # of an upload that waits to be described
NEIGHBORHOOD = "n"
TICKETS = "q"  # what the radio has handed out
TIES = "e"  # packed artists with equal playcounts, in the order that format 1 showed them

NOT_EXPORTED = (NEIGHBORHOOD,)  # it rests on a count of this system's index

OPINION = np.dtype([("artist", "<i4"), ("verdict", "i1")])  # 1 is a pick, and -1 a dislike
THUMB = np.dtype([("track", "<i4"), ("verdict", "i1"), ("time", "<f8")])  # 1 up, -1 down, 0 none

CLOCK_SLACK_SECONDS = 600  # a stored time further ahead than this came from a wrong clock


def is_overtaken(began: float, deleted_at: float, now: float) -> bool:
    """Whether a deletion came after a request began. It may come after `now` was read, too."""
    return began <= deleted_at <= now + CLOCK_SLACK_SECONDS


class Account(msgspec.Struct, array_like=True, gc=False):
    """Every edit raises its version, so it stands for the whole record."""

    number: int  # never used again, so nothing that referred to an erased user finds a new one
    version: int = 0
    erased_before: float = 0.0  # an earlier user of this name was erased then
    active_at: float = 0.0  # when the latest report arrived
    expired_before: float = 0.0  # earlier listens have left the log
    marks: int = 0
    likes: int = 0
    has_picture: bool = False
    merged_into: str | None = None


class Details(msgspec.Struct, array_like=True):
    group: str | None = None
    city: str | None = None
    token: str | None = None  # its digest
    token_at: float = 0.0
    visitors: list[str] = []  # who have been merged into this user
    absorbed: list[int] = []  # the numbers of those whose records have been joined with this


class Picture(msgspec.Struct, array_like=True):
    """Versions are milliseconds, and never go back."""

    uploaded: int = 0
    described: int = 0
    descriptor: str = ""  # '' if there is no picture
    codes: bytes = b""  # none for a flat picture
    removed_at: float = 0.0

    @property
    def is_pending(self) -> bool:
        return self.uploaded > self.described


class Erasure(msgspec.Struct, array_like=True):
    """Stays under a digest of the name, and turns away what was sent before."""

    at: float = 0.0
    active_at: float = 0.0  # the erased user's own
    picture_at: float = 0.0  # when the picture of a user who was not known yet was removed

    def cutoff(self, now: float) -> float:
        """If the clock was ahead at the erasure, the user's last report has to stand in for it."""
        if self.at > now + CLOCK_SLACK_SECONDS:
            return min(self.active_at + 1, now - CLOCK_SLACK_SECONDS)
        return self.at


encode = msgspec.msgpack.Encoder().encode
_decode_account = msgspec.msgpack.Decoder(Account).decode
_decode_details = msgspec.msgpack.Decoder(Details).decode
_decode_picture = msgspec.msgpack.Decoder(Picture).decode
_decode_erasure = msgspec.msgpack.Decoder(Erasure).decode


class Record:
    """Some fields of a record, as they were read and as they have been changed since.

    An absent field is empty. Asking for one that was not read is a KeyError.
    """

    __slots__ = ("account", "bucket", "changed", "digest", "fields", "key", "name", "tombstone")

    def __init__(self, name: str) -> None:
        self.name = name
        self.digest = keys.digest_of(name)
        self.bucket = keys.bucket_of(self.digest)
        self.key = keys.USER.key_in(self.bucket, name)
        self.fields: dict[str, bytes | None] = {}
        self.changed: dict[str, bytes] = {}
        self.account: Account | None = None  # None for a user who is not known
        self.tombstone: bytes | None = None

    def load(self, fields: Iterable[str], values: Iterable[bytes | None]) -> Self:
        self.fields.update(zip(fields, values, strict=True))
        if self.account is None and (account := self.fields.get(ACCOUNT)):
            self.account = _decode_account(account)
        return self

    def __getitem__(self, field: str) -> bytes:
        return self.changed[field] if field in self.changed else self.fields[field] or b""

    def __setitem__(self, field: str, value: bytes) -> None:
        self.changed[field] = value

    @property
    def own(self) -> Account:
        """The account of a user who is known, or has been signed up."""
        assert self.account
        return self.account

    @property
    def heir(self) -> str | None:
        """The user into whom this one has been merged."""
        return self.account.merged_into if self.account else None

    @property
    def details(self) -> Details:
        return _decode_details(stored) if (stored := self[DETAILS]) else Details()

    @details.setter
    def details(self, details: Details) -> None:
        self[DETAILS] = b"" if details == Details() else encode(details)

    @property
    def picture(self) -> Picture:
        return _decode_picture(stored) if (stored := self[PICTURE]) else Picture()

    @picture.setter
    def picture(self, picture: Picture) -> None:
        self[PICTURE] = encode(picture)

    @property
    def erasure(self) -> Erasure:
        """Only an edit reads it."""
        return _decode_erasure(self.tombstone) if self.tombstone else Erasure()

    def erased_before(self, now: float) -> float:
        """What was sent until then belongs to an erased user. It is 0 if there was none."""
        if self.account:
            return self.account.erased_before
        return self.erasure.cutoff(now) if self.tombstone else 0.0

    def was_erased_during(self, began: float, now: float) -> bool:
        """Whether a request that began then was overtaken by an erasure."""
        return is_overtaken(began, self.erasure.at, now)
