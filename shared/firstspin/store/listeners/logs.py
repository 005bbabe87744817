"""Reads listeners' logs. Their sealed parts never change, so a process keeps them."""

from functools import cached_property

import numpy as np

from firstspin.listen_log import ROW, Log
from firstspin.models.tracks.heard import Heard
from firstspin.store.listeners import chunks
from firstspin.store.listeners.editing import Records
from firstspin.store.listeners.records import CHUNKS, Record

MOST_KEPT_BYTES = 64_000_000


class _Sealed:
    """The sealed rows of one log, with room behind them so that a read need not copy them."""

    def __init__(self, rows: Log) -> None:
        self._length, self._tail = len(rows), b""
        self._room = chunks.joined([rows, np.zeros(chunks.MOST_IN_TAIL, ROW)])

    @property
    def rows(self) -> Log:
        return self._room[: self._length]

    @cached_property
    def heard(self) -> Heard:
        return Heard.of(self.rows)

    def followed_by(self, tail: Log) -> Log:
        """Rows that have been given out never change, so the room serves only a tail that grows."""
        stored = tail.tobytes()
        if len(tail) > chunks.MOST_IN_TAIL or not stored.startswith(self._tail):
            self._room = chunks.joined([self.rows, tail, np.zeros(chunks.MOST_IN_TAIL, ROW)])
        elif stored != self._tail:
            self._room[self._length :][: len(tail)] = tail
        self._tail = stored
        return self._room[: self._length + len(tail)]

    def begins(self, log: Log) -> bool:
        return log.base is self._room.base


class Logs:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._sealed: dict[bytes, _Sealed] = {}  # by the list of its chunks
        self._latest: dict[str | None, _Sealed] = {}  # by user
        self._kept_bytes = 0

    def forget(self) -> None:
        """Call it now and then, so that an erased user's log leaves memory too."""
        self._sealed, self._latest, self._kept_bytes = {}, {}, 0

    async def whole(self, record: Record) -> Log:
        """For a record whose tail and list of chunks have been read. May raise ChangedError."""
        if not (index := record[CHUNKS]):
            return chunks.in_order(chunks.joined([chunks.tail_of(record)]))
        if (sealed := self._sealed.get(index)) is None:
            await self._records.read_logs([record])
            fields = chunks.fields_of(chunks.chunks_of(record))
            rows = chunks.in_order(chunks.joined([chunks.unseal(record[f]) for f in fields]))
            if self._kept_bytes > MOST_KEPT_BYTES:
                self.forget()
            sealed = self._sealed[index] = _Sealed(rows)
            self._kept_bytes += 2 * rows.nbytes  # as much again for `heard`
        self._latest[record.name] = sealed
        tail = chunks.in_order(chunks.tail_of(record))
        if len(tail) and tail[0]["time"] < sealed.rows[-1]["time"]:
            return chunks.in_order(chunks.joined([sealed.rows, tail]))
        return sealed.followed_by(tail)

    def heard(self, user: str | None, log: Log) -> Heard | None:
        """What the sealed part holds, of a log that `whole` has just given, if it is kept."""
        sealed = self._latest.get(user)
        return sealed.heard if sealed and sealed.begins(log) else None


def latest(record: Record) -> Log:
    """The newest rows, as many as the tail is sure to have."""
    return chunks.joined([chunks.in_order(chunks.tail_of(record))[-chunks.LEFT_IN_TAIL :]])
