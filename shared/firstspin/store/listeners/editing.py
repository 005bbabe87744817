"""Reading records, and changing them by compare-and-set.

An edit reads some records, changes them in Python, and commits each bucket's if none of them has
changed meanwhile. The buckets that lost such a race are read and changed again.
"""

import asyncio
import random
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from firstspin.arrays import Numbers
from firstspin.errors import UnavailableError
from firstspin.store import Database, keys
from firstspin.store.database import ImportingError
from firstspin.store.listeners import chunks
from firstspin.store.listeners.news import News
from firstspin.store.listeners.outboxes import Outboxes, any_write
from firstspin.store.listeners.records import ACCOUNT, CHUNK, Account, Erasure, Record, encode
from firstspin.store.packing import as_fields
from firstspin.store.transactions import Command, Transaction, sliced

MOST_ATTEMPTS = 50
USERS_A_PAGE = 200

T = TypeVar("T")


class ChangedError(Exception):
    """A record changed between two reads of it."""


class Edit:
    """One attempt at a change. Assign to the records' fields, and tell their `news`."""

    def __init__(self, store: "Records", records: list[Record]) -> None:
        self.records = records
        self.news_by_bucket: defaultdict[str, News] = defaultdict(News)
        self.commands_by_bucket: defaultdict[str, list[Command]] = defaultdict(list)
        self.read_more = store.read_more
        self._database = store.database

    @property
    def record(self) -> Record:
        [only] = self.records
        return only

    def news(self, record: Record) -> News:
        return self.news_by_bucket[record.bucket]

    async def sign_up(self, records: Iterable[Record], now: float) -> None:
        """Give an account to those who have none."""
        if not (new := [record for record in records if record.account is None]):
            return
        numbering = Transaction(("HINCRBY", keys.SWITCHES.key(), "users", len(new)))
        [replies] = await self._database.write(numbering)
        assert replies
        for number, record in enumerate(new, replies[0] - len(new) + 1):
            record.account = Account(number, erased_before=record.erased_before(now))
            self.touch(record)
            self.news(record).signed_up(record)

    def touch(self, record: Record) -> None:
        """Store the account, though no other field changes."""
        record[ACCOUNT] = b""

    def delete(self, record: Record) -> None:
        """Remove every field. Those assigned afterwards make a new record."""
        record.changed.clear()
        self.commands_by_bucket[record.bucket].insert(0, ("UNLINK", record.key))

    def leave_tombstone(self, record: Record, erasure: Erasure) -> None:
        """Every edit of the bucket that is under way is made again, and sees it."""
        erasures, bucket = (each.key_in(record.bucket) for each in (keys.ERASURES, keys.BUCKET))
        self.commands_by_bucket[record.bucket] += [
            (
                "HDEL",
                erasures,
                record.digest,
            ),  # a full Redis lets a script go on if it deletes first
            ("HSET", erasures, record.digest, encode(erasure)),
            ("HINCRBY", bucket, "edition", 1),
        ]


class Records:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.outboxes = Outboxes(database)

    async def read_one(self, user: str, fields: Sequence[str]) -> Record:
        """For a visitor who has been merged, the record of the user whom they became."""
        record, asked = Record(user), (ACCOUNT, *fields)
        [values] = await self.database.ask(("HMGET", record.key, *asked))
        record.load(asked, values)
        return await self.read_one(record.heir, fields) if record.heir else record

    async def read(self, users: Iterable[str], fields: Sequence[str]) -> list[Record]:
        records = list(map(Record, users))
        await self.read_more(dict.fromkeys(records, (ACCOUNT, *fields)))
        return records

    async def read_more(self, wanted: Mapping[Record, Sequence[str]]) -> None:
        """Raises ChangedError if a chunk of a log has been replaced since its list was read."""
        reads: defaultdict[str, list[tuple[Record, Command]]] = defaultdict(list)
        for record, fields in wanted.items():
            reads[record.bucket] += [(record, each) for each in sliced("HMGET", record.key, fields)]
        own = list(filter(None, reads.values()))
        replies = await self.database.read_each(*([read for _, read in each] for each in own))
        for (record, command), values in zip(chain(*own), chain(*replies), strict=True):
            record.load(command[2:], values)
            if any(record.fields[f] is None and f.startswith(CHUNK) for f in command[2:]):
                raise ChangedError

    async def read_logs(self, records: Iterable[Record]) -> None:
        """Read all the chunks of records whose list of chunks has been read."""
        await self.read_more({each: chunks.fields_of(chunks.chunks_of(each)) for each in records})

    async def names_of(self, numbers: Numbers) -> list[str | None]:
        """None for a user who does not exist."""
        replies = await self.database.ask(*sliced("HMGET", keys.NAMES.key(), as_fields(numbers)))
        return [name and name.decode() for name in chain.from_iterable(replies)]

    async def was_ever_erased(self, user: str) -> bool:
        record = Record(user)
        erasures = keys.ERASURES.key_in(record.bucket)
        return bool(await self.database.command("HEXISTS", erasures, record.digest))

    async def last_number(self) -> int:
        return int(await self.database.command("HGET", keys.SWITCHES.key(), "users") or 0)

    async def everyone(self, users_a_page: int = USERS_A_PAGE) -> AsyncIterator[list[str]]:
        """The names of all who had signed up by now, a page at a time, by number."""
        await self.database.check_not_importing()  # it would find only some of them
        await self.outboxes.drain()
        end = await self.last_number() + 1
        for first in range(1, end, users_a_page):
            numbers = np.arange(first, min(first + users_a_page, end), dtype=np.int32)
            if names := [name for name in await self.names_of(numbers) if name is not None]:
                yield names

    async def edit_one(
        self,
        user: str,
        fields: Sequence[str],
        change: Callable[[Edit], Awaitable[T]],
        is_answered: bool = True,
    ) -> T:
        """What the change returned, the last time that it was made. It follows a merge."""
        results: list[T] = []
        heirs: list[str] = []

        async def change_and_keep(edit: Edit) -> None:
            if edit.record.heir:
                heirs.append(edit.record.heir)
            else:
                results.append(await change(edit))

        await self.edit([user], fields, change_and_keep, is_answered)
        return await self.edit_one(heirs[-1], fields, change, is_answered) if heirs else results[-1]

    async def edit(
        self,
        users: Iterable[str],
        fields: Sequence[str],
        change: Callable[[Edit], Awaitable[object]],
        is_answered: bool = True,
    ) -> None:
        """Return once the community has the news too. The users must be distinct.

        `is_answered` says that someone will be told that the change is safe.
        """
        if not (waiting := list(users)):
            return None
        for attempt in range(MOST_ATTEMPTS):
            try:
                waiting = await self._attempt(waiting, (ACCOUNT, *fields), change)
            except ChangedError:
                continue
            if not waiting:
                return await self.database.confirm() if is_answered else None
            await asyncio.sleep(random.random() * attempt / 500)
        raise UnavailableError("Too many are changing one listener at once.")

    async def _attempt(
        self, users: list[str], fields: Sequence[str], change: Callable[[Edit], Awaitable[object]]
    ) -> list[str]:
        """The users whose bucket lost a race."""
        records = list(map(Record, users))
        by_bucket: defaultdict[str, list[Record]] = defaultdict(list)
        for record in records:
            by_bucket[record.bucket].append(record)
        reads = [_reading(bucket, own, fields) for bucket, own in by_bucket.items()]
        replies = await self.database.read_each(*reads)
        editions = list(map(partial(_load, fields), by_bucket.values(), replies))

        await change(edit := Edit(self, records))

        commits = []
        for (bucket, own), edition in zip(by_bucket.items(), editions, strict=True):
            commit = _committing(bucket, own, edition, edit.commands_by_bucket[bucket])
            commit.commands += self.outboxes.posting(bucket, edit.news_by_bucket[bucket].commands())
            commits.append(commit)
        outcomes = dict(zip(by_bucket, await self.database.write(*commits), strict=True))
        await self.outboxes.fold({bucket: each[-1] for bucket, each in outcomes.items() if each})
        return [record.name for record in records if not outcomes[record.bucket]]


def _reading(bucket: str, records: Sequence[Record], fields: Sequence[str]) -> list[Command]:
    return [
        ("HMGET", keys.BUCKET.key_in(bucket), "edition", "importing"),
        *[("HMGET", record.key, *fields) for record in records],
        *sliced("HMGET", keys.ERASURES.key_in(bucket), [record.digest for record in records]),
    ]


def _load(fields: Sequence[str], records: Sequence[Record], replies: list[Any]) -> bytes:
    """Fill the records in from the replies to `_reading`, and return the bucket's edition."""
    (edition, importing), tombstones = replies[0], chain(*replies[len(records) + 1 :])
    if importing:
        raise ImportingError
    for record, values, tombstone in zip(records, replies[1:], tombstones, strict=False):
        record.load(fields, values).tombstone = tombstone
    return edition or b""


def _committing(
    bucket: str, records: Sequence[Record], edition: bytes, first: Sequence[Command]
) -> Transaction:
    state = keys.BUCKET.key_in(bucket)
    commit = Transaction(*first, any_write(state)).only_if(edition, "HGET", state, "edition")
    for record in records:
        if record.changed or first:
            commit.only_if(record.fields[ACCOUNT] or b"", "HGET", record.key, ACCOUNT)
        if record.changed:
            commit.commands += writing(record)
    return commit


def writing(record: Record) -> list[Command]:
    """The commands that store a record's changed fields, under a new version."""
    record.own.version += 1
    changed = record.changed
    changed[ACCOUNT] = encode(record.own)
    kept = [word for item in changed.items() if item[1] for word in item]
    commands = list(sliced("HSET", record.key, kept))
    if len(kept) < 2 * len(changed):
        commands += sliced("HDEL", record.key, [f for f, value in changed.items() if not value])
    return commands
