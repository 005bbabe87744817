"""Tracks' numbers, titles and facts.

A title is its reporter's own text until several listeners have reported it. To count them without
keeping who they are, each listener sets one of a track's 32 witness bits. Two may share a bit, so
this never counts too many, and the sweep at each fit counts exactly.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from firstspin.arrays import Numbers
from firstspin.listen_log import NO_TRACK
from firstspin.listens import Text
from firstspin.names import title_key
from firstspin.preferences import mark, tidy
from firstspin.store import Database, keys
from firstspin.store.catalog.adding import Name
from firstspin.store.catalog.numbering import Numbering
from firstspin.store.journals import Bookmark, Journal
from firstspin.store.packing import packed, unpacked
from firstspin.store.sharing import SharedStep
from firstspin.store.transactions import Command, Transaction, Word, sliced
from firstspin.tracks import FACT, LISTENERS_TO_BE_PUBLIC, NO_ARTIST, TrackFacts, TrackFlag

WITNESS_BITS = 32
FACTS_A_PAGE = 256  # a changed track's whole page is read again
BYTES_A_READ = 1 << 20  # small enough not to hold up Redis's other clients

JOURNAL = Journal(keys.TRACKS_JOURNAL.key(), most_kept=1_000, most_read=200)
_FLAGS_AT = FACT.itemsize - 1

Title = tuple[int, Text | None, Text | None]  # an artist, and a title and an id as reported


class TrackDetails(msgspec.Struct, omit_defaults=True):
    """What the catalogue says of a track, beyond its title, id and flags."""

    album: str | None = None
    duration: float | None = None  # seconds
    featured: list[str] = []
    uri: str | None = None


@lru_cache(maxsize=1 << 17)
def track_name(artist: int, title: Text | None, operator_id: Text | None) -> Name | None:
    """None if there is neither a title nor an id. A track is known within its artist."""
    spelling = "" if title is None else tidy(str(title))
    own_id = "" if operator_id is None else tidy(str(operator_id))
    if artist == NO_ARTIST or not (spelling or own_id):
        return None
    # As a digest, so that a title which is no longer shown is no longer stored.
    by_name = f"{artist}={mark(title_key(spelling)):x}"
    fact = artist.to_bytes(4, "little").ljust(FACT.itemsize, b"\0")
    return Name(f"{artist}#{own_id}" if own_id else by_name, by_name, spelling, own_id, fact)


def witness_bit(user: int) -> int:
    """Within a track's bits, read as one number. Redis counts bits from the highest."""
    return 1 << (WITNESS_BITS - 1 - user % WITNESS_BITS)


def set_flag(tracks: Sequence[int], flag: TrackFlag, is_set: bool) -> list[Command]:
    """The commands that change one flag of these tracks, and tell every process."""
    bit = 8 * _FLAGS_AT + 8 - flag.bit_length()  # Redis counts bits from the highest
    offsets = 8 * FACT.itemsize * np.array(tracks, np.int64) + bit
    words = _each(("SET", "u1", None, str(int(is_set))), offsets)
    commands = list(sliced("BITFIELD", keys.TRACK_FACTS.key(), words))
    return commands and commands + JOURNAL.note(packed(tracks))


def _each(operation: tuple[str | None, ...], offsets: NDArray[np.int64]) -> list[Word]:
    """The words of a BITFIELD that repeats an operation, with each offset in the place of None."""
    words: list[Any] = list(operation) * len(offsets)
    words[operation.index(None) :: len(operation)] = map(str, offsets.tolist())
    return words


class Tracks(Numbering):
    """Keeps a copy of every track's facts, which each call of `facts` brings up to date."""

    def __init__(self, database: Database) -> None:
        super().__init__(database, "tracks")
        self._room: TrackFacts = np.zeros(0, FACT)  # grows by doubling
        self._count = 0
        self._bookmark: Bookmark | None = None
        self._respelled: bytes | None = None
        self._catch_up = SharedStep(self._read_changes)

    @property
    def version(self) -> object:
        """Changes when any track's facts do, but not when a private track is added."""
        return self._bookmark

    async def number_titles(self, titles: Iterable[Title]) -> list[int]:
        """Each track's number, or NO_TRACK. Unknown tracks are added."""
        names = [track_name(*title) for title in titles]
        numbers = iter(await self.number([name for name in names if name]))
        return [next(numbers) if name else NO_TRACK for name in names]

    async def facts(self) -> TrackFacts:
        """Later calls change the array in place, though never its length."""
        await self._catch_up()
        return self._room[: self._count]

    async def details(self, tracks: Sequence[int]) -> dict[int, TrackDetails]:
        """Of those that have any."""
        replies = await self._database.ask(*sliced("HMGET", keys.TRACK_DETAILS.key(), tracks))
        stored = zip(tracks, chain.from_iterable(replies), strict=True)
        return {t: msgspec.json.decode(json, type=TrackDetails) for t, json in stored if json}

    async def is_known(self, track: int) -> bool:
        """Whether the catalogue lists it or a listener has reported it."""
        if (await self.facts())["flags"][track] & (TrackFlag.LISTED | TrackFlag.PUBLIC):
            return True
        reading = ("BITFIELD", keys.WITNESSES.key(), "GET", "u32", WITNESS_BITS * track)
        [[witnesses]] = await self._database.read(reading)
        return bool(witnesses)

    async def witness(self, tracks: Numbers, users: Numbers) -> None:
        """Note that each of these users has reported that track. Safe to repeat."""
        flags = (await self.facts())["flags"][tracks]
        is_private = flags & TrackFlag.PUBLIC == 0
        bits = tracks[is_private] * np.int64(WITNESS_BITS) + users[is_private] % WITNESS_BITS
        bits = np.unique(bits)
        private, witnesses = np.unique(bits // WITNESS_BITS, return_counts=True)
        # Where these are enough by themselves, their bits need not be kept.
        is_short = witnesses < LISTENERS_TO_BE_PUBLIC
        if is_short.any():
            kept = bits[np.repeat(is_short, witnesses)]
            witnesses[is_short] = await self._add_witnesses(kept, private[is_short])
        if public := private[witnesses >= LISTENERS_TO_BE_PUBLIC].tolist():
            await self._database.write(Transaction(*set_flag(public, TrackFlag.PUBLIC, True)))

    async def _add_witnesses(
        self, bits: NDArray[np.int64], tracks: NDArray[np.int64]
    ) -> NDArray[np.uint8]:
        """How many each of the tracks then has."""
        key = keys.WITNESSES.key()
        setting = _each(("SET", "u1", None, "1"), bits)
        reading = _each(("GET", "u32", None), WITNESS_BITS * tracks)
        steps = [*sliced("BITFIELD", key, setting), *sliced("BITFIELD", key, reading)]
        [replies] = await self._database.write(Transaction(*steps))
        masks = list(chain.from_iterable(replies or ()))[len(bits) :]
        return np.bitwise_count(np.array(masks, np.uint32))

    async def _read_changes(self) -> None:
        (count, respelled), entries, end = await self._database.read(
            ("HMGET", self._state, "tracks", "tracks_respelled"),
            JOURNAL.read_after(self._bookmark),
            JOURNAL.read_end(),
        )
        count, followed = int(count or 0), JOURNAL.changes(self._bookmark, entries)
        is_followed = followed and followed[1] == JOURNAL.end(end) and count >= self._count
        if respelled != self._respelled or not is_followed:
            self.forget()
        if followed and is_followed:
            pages = np.unique(unpacked(b"".join(followed[0])) // FACTS_A_PAGE) * FACTS_A_PAGE
            spans = [(first, min(first + FACTS_A_PAGE, self._count)) for first in pages.tolist()]
            spans.append((self._count, count))
        else:
            spans = [(0, count)]
        if count > len(self._room):
            self._room = np.concatenate([self._room, np.zeros(max(count, len(self._room)), FACT)])
        await self._read_facts(spans)
        self._count, self._bookmark, self._respelled = count, JOURNAL.end(end), respelled

    async def _read_facts(self, spans: Sequence[tuple[int, int]]) -> None:
        stored, size = self._room.view(np.uint8), FACT.itemsize
        ranges = [
            (start, min(start + BYTES_A_READ, last * size))
            for first, last in spans
            for start in range(first * size, last * size, BYTES_A_READ)
        ]
        key = keys.TRACK_FACTS.key()
        replies = await self._database.ask(*(("GETRANGE", key, a, b - 1) for a, b in ranges))
        for (start, _), data in zip(ranges, replies, strict=True):
            stored[start : start + len(data)] = np.frombuffer(data, np.uint8)
