"""What a change to listeners' records means for the community, as commands.

The community may be on another server. So the commands commit with the records, into their
bucket's outbox, and outboxes.py runs them from there, once each and in order.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha1
from itertools import chain

import msgspec

from firstspin.arrays import Numbers
from firstspin.store import keys
from firstspin.store.aof import note_erasure
from firstspin.store.journals import Journal
from firstspin.store.listeners import counts
from firstspin.store.listeners.records import (
    COUNTS,
    DETAILS,
    PICTURE,
    RECOUNTS,
    Details,
    Picture,
    Record,
)
from firstspin.store.packing import as_field, packed
from firstspin.store.transactions import Command, Word, sliced
from firstspin.store.transport.topics import Outgoing

MOST_PEERS = 250
SHARED_FIELDS = (COUNTS, RECOUNTS, DETAILS, PICTURE)  # all that the community is derived from

FANS_JOURNAL = Journal(keys.FANS_JOURNAL.key(), most_kept=200, most_read=50)
INDEX_JOURNAL = Journal(keys.INDEX_JOURNAL.key(), most_kept=20_000, most_read=500)


class IndexChange(msgspec.Struct, array_like=True):
    """Whom, and which pictures, the index of picture-neighbors must look at again."""

    users: list[int] = []
    pictures: list[str] = []


def picture_digest(codes: bytes) -> str:
    return sha1(codes, usedforsecurity=False).hexdigest()[:16]


class News:
    """Gathers the changes of one edit in one bucket."""

    def __init__(self) -> None:
        self._commands: list[Command] = []
        self._events: list[Command] = []
        self._names: list[Word] = []
        self._likes: list[Word] = []
        self._counters = Counter[str]()
        self._fans = Counter[int]()
        self._new_peers: defaultdict[int, list[bytes]] = defaultdict(list)
        self._index = IndexChange()

    @property
    def concerns_index(self) -> bool:
        return bool(self._index.users or self._index.pictures)

    def emit(self, outgoing: Outgoing) -> None:
        self._events.append(outgoing.command())

    def reported(self, count: int = 1) -> None:
        """Something has happened that the next fit should know of."""
        self._counters["reports"] += count

    def erased(self, now: float) -> None:
        """Personal data has been deleted, and must leave the disk too."""
        self._commands += note_erasure(now)
        self.reported()

    def signed_up(self, record: Record) -> None:
        self._names += as_field(record.own.number), record.name

    def count_in(self, record: Record, like_after: int) -> None:
        """Add a whole record, such as an imported one. This sets its account's summary too."""
        record.own.likes, record.own.has_picture = 0, False
        liked = counts.liked_in(counts.counts_of(record), like_after)
        self.signed_up(record)
        self.details_changed(record, Details())
        self.picture_changed(record, Picture())
        self.likes_changed(record, liked, liked.tolist(), ())

    def count_out(self, record: Record, like_after: int) -> None:
        """Take out all that is derived from a record, which is left empty of it."""
        liked = counts.liked_in(counts.counts_of(record), like_after)
        self.likes_changed(record, liked[:0], (), liked.tolist())
        details, picture = record.details, record.picture
        record.details, record.picture = Details(), Picture()
        self.details_changed(record, details)
        self.picture_changed(record, picture)
        self._commands.append(("HDEL", keys.NAMES.key(), as_field(record.own.number)))

    def likes_changed(
        self, record: Record, liked: Numbers, gained: Sequence[int], lost: Sequence[int]
    ) -> None:
        if not (gained or lost):
            return
        account, user = record.own, as_field(record.own.number)
        if len(liked):
            self._likes += user, packed(liked)
        else:
            self._commands.append(("HDEL", keys.LIKES.key(), user))
        for artist in gained:
            self._fans[artist] += 1
            self._new_peers[artist].append(user)
        for artist in lost:
            self._fans[artist] -= 1
            self._commands.append(("LREM", keys.PEERS.key(artist), 0, user))
        if change := bool(len(liked)) - bool(account.likes):
            self._counters["listeners"] += change
            if account.has_picture:
                self._counters["pictured"] += change
                self._counters["index_changes"] += 1
                self._index.users.append(account.number)
        account.likes = len(liked)

    def details_changed(self, record: Record, before: Details) -> None:
        after, user = record.details, as_field(record.own.number)
        if after.group != before.group:
            groups = keys.GROUPS.key()
            self._commands.append(
                ("HSET", groups, user, after.group) if after.group else ("HDEL", groups, user)
            )
        if after.token != before.token:
            if before.token:
                self._commands.append(("HDEL", keys.TOKENS.key(), before.token))
            if after.token:
                self._commands.append(("HSET", keys.TOKENS.key(), after.token, record.name))

    def picture_changed(self, record: Record, before: Picture) -> None:
        after, account = record.picture, record.own
        self._counters["pending"] += after.is_pending - before.is_pending
        if (after.descriptor, after.codes) == (before.descriptor, before.codes):
            return
        for picture, change, command in (before, -1, "SREM"), (after, 1, "SADD"):
            if picture.descriptor:
                self._commands.append(("HINCRBY", keys.AVATARS.key(), picture.descriptor, change))
            if picture.codes:
                digest = picture_digest(picture.codes)
                self._commands.append((command, keys.SHARERS.key(digest), account.number))
                self._index.pictures.append(digest)
        self._counters["index_changes"] += 1
        account.has_picture = bool(after.codes)
        if account.likes:
            self._counters["pictured"] += bool(after.codes) - bool(before.codes)
            self._index.users.append(account.number)
            self.reported()

    def commands(self) -> list[Command]:
        commands = [
            *sliced("HSET", keys.NAMES.key(), self._names),
            *sliced("HSET", keys.LIKES.key(), self._likes),
            *self._commands,
        ]
        for artist, users in self._new_peers.items():
            peers = keys.PEERS.key(artist)
            commands += (
                ("LPUSH", peers, *users[-MOST_PEERS:]),
                ("LTRIM", peers, "0", MOST_PEERS - 1),
            )
        if self._fans:
            words = _words(("INCRBY", "i32", f"#{a}", str(n)) for a, n in self._fans.items())
            commands += sliced("BITFIELD", keys.FANS.key(), words)
            commands += FANS_JOURNAL.note(packed(list(chain.from_iterable(self._fans.items()))))
        if self.concerns_index:
            commands += INDEX_JOURNAL.note(msgspec.msgpack.encode(self._index))
        meta = keys.META.key()
        commands += [("HINCRBY", meta, name, n) for name, n in self._counters.items() if n]
        return commands + self._events


def _words(groups: Iterable[Sequence[Word]]) -> list[Word]:
    return list(chain.from_iterable(groups))
