"""Everyone's playcounts, logs and pictures, for the trainer."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from firstspin.arrays import Numbers, Ragged, numbers
from firstspin.listen_log import NO_TRACK, ROW, Log, empty_log
from firstspin.store import Database, keys
from firstspin.store.catalog.sweep import Usage
from firstspin.store.listeners import chunks, counts, records
from firstspin.store.listeners.editing import ChangedError, Records
from firstspin.store.listeners.records import OPINION, THUMB, Record

USERS_A_PAGE = 200

_FIELDS = (
    *(records.COUNTS, records.RECOUNTS, records.TOTALS, records.TAIL, records.CHUNKS),
    *(records.OPINIONS, records.THUMBS, records.PICTURE),
)
_NAMING_FIELDS = {records.TOTALS: counts.TOTAL, records.OPINIONS: OPINION, records.THUMBS: THUMB}


class Census(NamedTuple):
    """It differs once there is news for the trainer."""

    listeners: int  # who have a like
    pictured: int  # those of them who have a picture
    reports: int  # listens, totals, pictures and erasures so far
    artists: int
    catalog_version: int


@dataclass(frozen=True)
class TrainingData:
    """Rows are the users who have played or skipped anything, by number."""

    played: Ragged
    plays: Numbers  # for each of `played.values`
    radio_plays: Numbers  # how many of those the radio chose
    pictures: dict[int, bytes]  # row -> codes, for pictures that are not default avatars
    log: Log  # the rows' logs, end to end
    log_lengths: Numbers
    usage: Usage


class TrainingSource:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._records = Records(database)

    async def census(self) -> Census:
        meta, catalog = await self._database.ask(
            ("HMGET", keys.META.key(), "listeners", "pictured", "reports"),
            ("HMGET", keys.CATALOG_STATE.key(), "artists", "version"),
        )
        return Census(*(int(count or 0) for count in meta + catalog))

    async def read(self, with_logs: bool = True) -> TrainingData:
        """Without logs it serves only a model of artists, and its `usage` is not whole."""
        settings, gathered = self._database.settings, _Gathering()
        async for users in self._records.everyone(USERS_A_PAGE):
            for record in await self._read_page(users, with_logs):
                if record.account:
                    gathered.add(record, settings.descriptor, with_logs)
        return gathered.data(settings.generic_avatar_users)

    async def _read_page(self, users: list[str], with_logs: bool) -> list[Record]:
        with suppress(ChangedError):
            page = await self._records.read(users, _FIELDS)
            await self._records.read_logs(
                each for each in page if with_logs and each[records.CHUNKS]
            )
            return page
        # In halves, since a long page of busy listeners might never hold still.
        half = (len(users) + 1) // 2
        first = await self._read_page(users[:half], with_logs)
        return first + await self._read_page(users[half:], with_logs)


@dataclass
class _Gathering:
    """As bytes, which cost far less than an array for each user."""

    counts: bytearray = field(default_factory=bytearray)
    count_lengths: list[int] = field(default_factory=list)
    log: bytearray = field(default_factory=bytearray)
    log_lengths: list[int] = field(default_factory=list)
    users: list[int] = field(default_factory=list)
    pictures: dict[int, bytes] = field(default_factory=dict)
    sharers: Counter[bytes] = field(default_factory=Counter)
    others: dict[str, bytearray] = field(
        default_factory=lambda: {name: bytearray() for name in _NAMING_FIELDS}
    )

    def add(self, record: Record, descriptor: str, with_log: bool) -> None:
        for name, gathered in self.others.items():
            gathered += record[name]
        picture = record.picture
        codes = picture.codes if picture.descriptor == descriptor else b""
        self.sharers[codes] += 1
        own = counts.counts_of(record)
        if not (len(own) or record[records.TAIL] or record[records.CHUNKS]):
            return
        if codes:
            self.pictures[len(self.users)] = codes
        if not with_log:
            log = empty_log()
        elif record[records.CHUNKS]:
            log = chunks.whole_log(record)
        else:
            log = chunks.in_order(chunks.tail_of(record))
        self.counts += own.tobytes()
        self.log += log.tobytes()
        self.count_lengths.append(len(own))
        self.log_lengths.append(len(log))
        self.users.append(record.own.number)

    def data(self, generic_users: int) -> TrainingData:
        own, log = np.frombuffer(self.counts, counts.COUNT), np.frombuffer(self.log, ROW)
        return TrainingData(
            Ragged(own["artist"].copy(), numbers(self.count_lengths)),
            own["plays"].copy(),
            numbers(own["by_radio"]),
            {row: c for row, c in self.pictures.items() if self.sharers[c] < generic_users},
            log,
            numbers(self.log_lengths),
            self._usage(own["artist"], log),
        )

    def _usage(self, played: Numbers, log: Log) -> Usage:
        totals, opinions, thumbs = map(np.frombuffer, self.others.values(), _NAMING_FIELDS.values())
        artists = (played, log["artist"], totals["artist"], opinions["artist"])
        reporters = np.repeat(np.array(self.users, np.int64), self.log_lengths)
        pairs = np.unique((reporters << 32 | log["track"])[log["track"] != NO_TRACK])
        return Usage(
            artists=np.concatenate([np.flatnonzero(np.bincount(each)) for each in artists]),
            tracks=numbers(pairs & 0xFFFFFFFF),
            reporters=numbers(pairs >> 32),
            thumbed=thumbs["track"],
        )
