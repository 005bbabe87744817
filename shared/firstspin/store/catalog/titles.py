"""Which title is shown for a track that listens name by an id, and that the catalogue lacks.

Listeners who share an id need not have given the same title, and one's text must not reach the
others. So a title is shown only if all the track's listeners have given it, or several have. Of the
other titles only digests are kept, each with its witness bits; see tracks.py.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

import msgspec

from firstspin.listens import Text
from firstspin.names import title_key
from firstspin.preferences import mark, tidy
from firstspin.store import Database, keys
from firstspin.store.catalog.tracks import WITNESS_BITS, Tracks, track_name, witness_bit
from firstspin.store.transactions import Transaction
from firstspin.tracks import LISTENERS_TO_BE_PUBLIC, TrackFlag

MOST_TITLES = 8  # of one track; the one with the fewest witnesses makes room
TRACKS_A_CALL = 500  # Redis serves nobody else meanwhile

Given = dict[str, int]  # a title, or '' for none -> the witness bits of those who gave it

_decode = msgspec.msgpack.Decoder(dict[int, int]).decode


class Titles:
    def __init__(self, database: Database, tracks: Tracks) -> None:
        self._database, self._tracks = database, tracks
        self._state, self._titles = keys.CATALOG_STATE.key(), keys.TITLES.key()
        self._spellings = keys.SPELLINGS.key("tracks")

    async def weigh(self, reports: Iterable[tuple[int, Text | None, int]]) -> None:
        """Take in (track, title, user), before those users count as witnesses. Safe to repeat."""
        given = defaultdict[int, Given](lambda: defaultdict(int))
        for track, title, user in reports:
            given[track]["" if title is None else tidy(str(title))] |= witness_bit(user)
        while doubtful := await self._doubtful(given):
            for start in range(0, len(doubtful), TRACKS_A_CALL):
                page = {track: given[track] for track in doubtful[start : start + TRACKS_A_CALL]}
                for track in await self._settle(page):
                    del given[track]

    async def _doubtful(self, given: dict[int, Given]) -> list[int]:
        flags, shown = (await self._tracks.facts())["flags"], await self._tracks.of(given)
        return [
            track
            for track, titles in given.items()
            if not flags[track] & TrackFlag.LISTED
            and (not flags[track] & TrackFlag.PUBLIC if shown[track].name else any(titles))
        ]

    async def _settle(self, given: dict[int, Given]) -> list[int]:
        """Returns the tracks that are done. Another writer has changed the others meanwhile."""
        tracks = list(given)
        masks = chain.from_iterable(("GET", "u32", WITNESS_BITS * track) for track in tracks)
        version, *columns = await self._database.read(
            ("HGET", self._state, "version"),
            ("HMGET", self._titles, *tracks),
            ("HMGET", self._spellings, *tracks),
            ("BITFIELD", keys.WITNESSES.key(), *masks),
        )
        facts, changes = await self._tracks.facts(), []
        flags = facts["flags"]
        for track, stored, spelling, witnesses in zip(tracks, *columns, strict=True):
            counted, before = _decode(stored) if stored else {}, (spelling or b"").decode()
            is_public = bool(flags[track] & TrackFlag.PUBLIC)
            after = _choose(counted, before, given[track], None if is_public else witnesses)
            change = Transaction(("HSET", self._titles, track, msgspec.msgpack.encode(counted)))
            change.only_if(stored or "", "HGET", self._titles, track)
            if after != before and not flags[track] & TrackFlag.LISTED:
                change.only_if(version or "", "HGET", self._state, "version")
                change.add("HSET", self._spellings, track, after)
                change.add("HINCRBY", self._state, "tracks_respelled", 1)
                if name := track_name(int(facts["artist"][track]), after, None):
                    change.add("HSETNX", keys.NUMBERS.key("tracks"), name.by_name, track)
            changes.append(change)
        outcomes = await self._database.write(*changes)
        return [track for track, outcome in zip(tracks, outcomes, strict=True) if outcome]


def _choose(counted: dict[int, int], shown: str, given: Given, witnesses: int | None) -> str:
    """Adds the given titles to `counted`. A public track's witnesses are too many to be kept.

    >>> counted = {}
    >>> _choose(counted, "Call Ann", {"Call Ann": 0b1}, witnesses=0)
    'Call Ann'
    >>> _choose(counted, "Call Ann", {"Rio": 0b110}, witnesses=0b1)
    ''
    >>> _choose(counted, "", {"RIO": 0b1000}, witnesses=None)
    'RIO'
    """
    everyone = -1 if witnesses is None else witnesses
    if shown and not counted:  # all who came before gave this title, without the id
        counted[_digest(shown)] = max(everyone, 0)
    for title, bits in given.items():
        everyone |= bits
        if title:
            if (digest := _digest(title)) not in counted and len(counted) == MOST_TITLES:
                del counted[min(counted, key=lambda each: counted[each].bit_count())]
            counted[digest] = counted.get(digest, 0) | bits
    for title in filter(None, (shown, *given)):
        bits = counted.get(_digest(title), 0)
        if bits == everyone or bits.bit_count() >= LISTENERS_TO_BE_PUBLIC:
            return title
    return ""


def _digest(title: str) -> int:
    return mark(title_key(title))
