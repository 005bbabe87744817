"""A file's untimed rows as digests, and where an earlier version of the file lies among them."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from firstspin.clients.imports.records import FileRecord
from firstspin.readers import History
from firstspin.readers.history import IS_UNTIMED
from firstspin.readers.rows import Rows

SAMPLES = 32
DISTINCTIVE_ROWS = 8  # that differ from each other

Digests = NDArray[np.uint64]
Mask = NDArray[np.bool_]

# polars' own hashes change between its versions, and these are stored.
_CONTENT = pl.concat_str(
    pl.col("user", "artist", "artist_id", "track", "track_id", "own_id").fill_null(""),
    pl.col("time").cast(pl.Int64).cast(pl.String).fill_null(""),
    pl.col("plays").cast(pl.String).fill_null(""),
    pl.col("skipped").cast(pl.String),
    separator="\0",
)


@dataclass(frozen=True)
class Fingerprints:
    file: Rows
    path: str
    rows: pl.DataFrame  # digest, user (as a hash), row, line, time and is_total

    @classmethod
    def of(cls, history: History) -> list[Self]:
        """The fingerprints of each file of the history that has untimed rows."""
        found = []
        for file, frames in groupby(history.by_file(skips=True), itemgetter(0)):
            rows = pl.concat(_digested(frame.filter(IS_UNTIMED)) for _, frame in frames)
            path = Path(history.path.resolve(), *file.source.path.parts[1:])
            if len(rows):
                found.append(cls(file, xxh3_64_hexdigest(bytes(path)), rows))
        return found

    @cached_property
    def digests(self) -> Digests:
        return self.rows["digest"].to_numpy()

    @cached_property
    def are_totals(self) -> bool:
        return self.rows["is_total"].all()

    def record(self) -> FileRecord:
        distinct = np.unique(self.digests)
        # The first and the last row show where two windows on one log overlap.
        samples = np.union1d(distinct[:SAMPLES], self.digests[[0, -1]])
        sums = self._running_sums[0][self._last_of_user]
        return FileRecord(
            self.path,
            len(self.rows),
            xxh3_64_hexdigest(self.digests.tobytes()),
            np.sort(sums).tobytes(),
            samples.tobytes(),
            len(distinct) >= DISTINCTIVE_ROWS or self.rows["time"].n_unique() > 1,
            zlib.compress(np.diff(self.rows["row"].to_numpy(), prepend=0).tobytes()),
        )

    def rows_of(self, record: FileRecord) -> Mask:
        """Marks the rows that an earlier file, of which this is the record, had too.

        The record has a sum of digests for each user. It is matched against the user's first rows
        here, or else their last rows, since a file grows at one end or the other.
        """
        sums, last = np.frombuffer(record.users, np.uint64), self._last_of_user
        first, places = np.append(0, last[:-1] + 1), np.arange(len(self.rows))
        from_top, from_end = (is_among(each, sums) for each in self._running_sums)
        until = np.maximum.reduceat(np.where(from_top, places, -1), first)
        since = np.minimum.reduceat(np.where(from_end, places, len(places)), first)
        since[until >= 0] = len(places)
        lengths = last - first + 1
        mask = np.empty(len(places), np.bool_)
        mask[self._by_user] = (places <= until.repeat(lengths)) | (places >= since.repeat(lengths))
        return mask

    @cached_property
    def _by_user(self) -> NDArray[np.intp]:
        return np.argsort(self.rows["user"].to_numpy(), kind="stable")

    @cached_property
    def _last_of_user(self) -> NDArray[np.intp]:
        users = self.rows["user"].to_numpy()[self._by_user]
        return np.flatnonzero(np.append(users[1:] != users[:-1], True))

    @cached_property
    def _running_sums(self) -> tuple[Digests, Digests]:
        """Running sums of each user's digests, forwards and backwards, modulo 2**64."""
        digests, last = self.digests[self._by_user], self._last_of_user
        running, lengths = np.cumsum(digests), np.diff(last, prepend=-1)
        before = np.append(np.uint64(0), running[last[:-1]])
        return running - before.repeat(lengths), running[last].repeat(lengths) - running + digests


def row_numbers(record: FileRecord) -> NDArray[np.int64]:
    return np.cumsum(np.frombuffer(zlib.decompress(record.row_numbers), np.int64))


def is_among(values: Digests, ascending: Digests) -> Mask:
    places = np.searchsorted(ascending, values).clip(max=len(ascending) - 1)
    return np.asarray(ascending[places] == values)


def _digested(frame: pl.DataFrame) -> pl.DataFrame:
    contents = frame.select(_CONTENT.cast(pl.Binary)).to_series().to_list()
    digests = np.fromiter(map(xxh3_64_intdigest, contents), np.uint64, len(contents))
    return frame.select(
        pl.col("user").hash(),
        *("row", "line", "time"),
        digest=pl.Series(digests),
        is_total=pl.col("plays").is_not_null(),
    )
