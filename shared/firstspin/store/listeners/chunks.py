"""How a log is stored: a short tail, and sealed chunks that are compressed.

A listen then reads and writes only the tail, however long its user's history is.
"""

from collections.abc import Iterable, Sequence

import cramjam
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from firstspin.listen_log import ROW, Log, empty_log
from firstspin.store.listeners import records
from firstspin.store.listeners.records import CHUNKS, TAIL, Record

CHUNK = np.dtype([("first", "<f8"), ("last", "<f8"), ("rows", "<i4"), ("digest", "<u8")])
Chunks = NDArray[np.void]  # of CHUNK, in the order in which they were sealed

MOST_IN_TAIL = 128
LEFT_IN_TAIL = 50  # at a sealing, so that the latest listens can be read without a chunk
FEWEST_IN_CHUNK = 512  # a smaller one is sealed again with the next rows
MOST_IN_CHUNK = 4_096


def chunks_of(record: Record) -> Chunks:
    return np.frombuffer(record[CHUNKS], CHUNK)


def tail_of(record: Record) -> Log:
    """In the order of arrival."""
    return np.frombuffer(record[TAIL], ROW)


def fields_of(chunks: Chunks) -> list[str]:
    return [f"{records.CHUNK}{digest:x}" for digest in chunks["digest"].tolist()]


def fields_between(record: Record, first: float, last: float) -> list[str]:
    """Those of the chunks that may have a row in this span of time."""
    if not record[CHUNKS]:
        return []
    chunks = chunks_of(record)
    return fields_of(chunks[(chunks["last"] >= first) & (chunks["first"] <= last)])


def fields_to_append(record: Record, rows: int) -> list[str]:
    """What `append` needs to have been read, for at most this many rows."""
    if len(record[TAIL]) // ROW.itemsize + rows <= MOST_IN_TAIL or not record[CHUNKS]:
        return []
    last = chunks_of(record)[-1:]
    return fields_of(last) if last["rows"][0] < FEWEST_IN_CHUNK else []


def rows_of(record: Record, fields: Iterable[str]) -> Log:
    """The rows of these chunks and of the tail, in the order of arrival."""
    return joined([*(unseal(record[field]) for field in fields), tail_of(record)])


def whole_log(record: Record) -> Log:
    """For a record whose chunks have all been read."""
    return in_order(rows_of(record, fields_of(chunks_of(record))))


def joined(parts: Sequence[Log]) -> Log:
    # As bytes, since numpy copies a structured array one field at a time.
    return np.concatenate([part.view(np.uint8) for part in (empty_log(), *parts)]).view(ROW)


def in_order(rows: Log) -> Log:
    """By time, and else by arrival."""
    times = rows["time"]
    if not np.count_nonzero(times[1:] < times[:-1]):
        return rows
    return rows.take(np.argsort(times, kind="stable"))


def append(record: Record, rows: Log) -> None:
    tail = record[TAIL] + rows.tobytes()
    if len(tail) <= MOST_IN_TAIL * ROW.itemsize:
        record[TAIL] = tail
        return
    reopened = fields_to_append(record, len(rows))
    record[TAIL] = tail
    replace(record, reopened, rows_of(record, reopened))


def replace(record: Record, fields: Sequence[str], rows: Log) -> None:
    """Put these rows in the place of the tail and of these chunks."""
    rows, chunks = in_order(rows), chunks_of(record)
    kept = [field not in fields for field in fields_of(chunks)]
    index = chunks[np.array(kept, np.bool_)].tobytes()
    for field in fields:
        record[field] = b""
    sealed = len(rows) - LEFT_IN_TAIL if len(rows) > MOST_IN_TAIL else 0
    for start in range(0, sealed, MOST_IN_CHUNK):
        part = rows[start : min(start + MOST_IN_CHUNK, sealed)]
        data, times = seal(part), part["time"]
        chunk = np.array([(times[0], times[-1], len(part), xxh3_64_intdigest(data))], CHUNK)
        record[fields_of(chunk)[0]] = data
        index += chunk.tobytes()
    record[CHUNKS], record[TAIL] = index, rows[sealed:].tobytes()


def seal(rows: Log) -> bytes:
    """Times become differences, and like bytes are put together, which compresses to a third.

    >>> rows = np.array([(1.7e9 + 200 * n, n % 9, n, 180, 7, 0) for n in range(99)], ROW)
    >>> bool((unseal(seal(rows)) == rows).all())
    True
    """
    table = rows.view(np.uint8).reshape(len(rows), ROW.itemsize).copy()
    times = rows["time"].view(np.int64)
    table.view(ROW)["time"].view(np.int64)[1:, 0] = times[1:] - times[:-1]
    return bytes(cramjam.zstd.compress(table.T.tobytes(), level=1))


def unseal(data: bytes) -> Log:
    planes = np.frombuffer(bytes(cramjam.zstd.decompress(data)), np.uint8).reshape(ROW.itemsize, -1)
    rows = np.ascontiguousarray(planes.T).reshape(-1).view(ROW)
    rows["time"] = np.cumsum(rows["time"].view(np.int64)).view(np.float64)
    return rows
