"""Reads listeners' logs. Their sealed parts never change, so a process keeps them."""

from firstspin.listen_log import Log
from firstspin.store.listeners import chunks
from firstspin.store.listeners.editing import Records
from firstspin.store.listeners.records import CHUNKS, Record

MOST_KEPT_BYTES = 64_000_000


class Logs:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._sealed: dict[bytes, Log] = {}  # by the list of its chunks
        self._kept_bytes = 0

    def forget(self) -> None:
        """Call it now and then, so that an erased user's log leaves memory too."""
        self._sealed, self._kept_bytes = {}, 0

    async def whole(self, record: Record) -> Log:
        """For a record whose tail and list of chunks have been read. May raise ChangedError."""
        if not (index := record[CHUNKS]):
            return chunks.in_order(chunks.joined([chunks.tail_of(record)]))
        if (sealed := self._sealed.get(index)) is None:
            await self._records.read_logs([record])
            fields = chunks.fields_of(chunks.chunks_of(record))
            sealed = chunks.in_order(chunks.joined([chunks.unseal(record[f]) for f in fields]))
            if self._kept_bytes > MOST_KEPT_BYTES:
                self.forget()
            self._sealed[index] = sealed
            self._kept_bytes += sealed.nbytes
        tail = chunks.in_order(chunks.tail_of(record))
        log = chunks.joined([sealed, tail])
        return chunks.in_order(log) if len(tail) and tail[0]["time"] < sealed[-1]["time"] else log


def latest(record: Record) -> Log:
    """The newest rows, as many as the tail is sure to have."""
    return chunks.in_order(chunks.tail_of(record))[-chunks.LEFT_IN_TAIL :].copy()
