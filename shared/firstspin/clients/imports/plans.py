"""What to send of a history: its new rows, each under the import and the id that it is known by."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl
from xxhash import xxh3_64_hexdigest

from firstspin.clients.gateway import Client, segment
from firstspin.clients.imports import format_1
from firstspin.clients.imports.fingerprints import Fingerprints, row_numbers
from firstspin.clients.imports.records import ImportRecord, KnownImports
from firstspin.clients.imports.versions import Versions
from firstspin.errors import InputError
from firstspin.names import artist_key, lead_artist
from firstspin.readers import SCHEMA_WITH_SKIPS, History
from firstspin.readers.owners import is_impersonal, stem

USERS_ASKED_ABOUT = 20

# For each row of an earlier version: the oldest import that had it, and its number there.
_EARLIER = pl.Schema(
    {"row": pl.Int64(), "key": pl.Categorical(), "first_row": pl.Int64(), "is_known": pl.Boolean()}
)
_IS_UNDATED_TOTAL = pl.col("plays").is_not_null() & pl.col("time").is_null()


def imports_of(client: Client) -> KnownImports:
    return msgspec.convert(client.call("GET", "/v1/imports"), KnownImports)


class ImportPlan:
    """Works out which rows of a history to send, and adds a record of this import to `imports`.

    Raises InputError if the new rows cannot be told from those that were sent before.
    """

    def __init__(
        self, client: Client, history: History, imports: KnownImports, as_new: bool
    ) -> None:
        self.history, self.summary = history, history.check()
        self._client, self._records = client, imports.records
        self._unsaved: list[str] = []
        self._earlier = pl.DataFrame(schema=_EARLIER)
        self._recounted = pl.Series(dtype=pl.Int64)  # the rows of files whose totals changed
        self._adding_to = pl.DataFrame(schema={"pair": pl.UInt64, "total_key": pl.Categorical()})
        files = [] if self.summary.is_timed else Fingerprints.of(history)
        # Format 1 read some files differently, so sending them again could count them twice.
        self.is_of_format_1 = not as_new and format_1.was_replayed(history, imports.format_1)
        own = self._records.get(history.digest)
        lone_file = own.lone_file if own else self._lone_file()
        numbers = (record.number for record in self._records.values())
        number = own.number if own else 1 + max(numbers, default=0)
        stands_alone = as_new or self.is_of_format_1 or bool(own and own.stands_alone)
        if files and not stands_alone:
            is_sure = bool(own) or self._recover(files, imports.format_1)
            before = {name: each for name, each in self._records.items() if each.number < number}
            versions = Versions(before, files)
            is_sure |= any(map(versions.has_had, files))
            files = self._compare(files, versions)
            if not is_sure and self._earlier.is_empty() and self._knows_a_user():
                raise InputError(
                    f"{history.path} has rows with no time of day, and may be a later version of "
                    "what an earlier release loaded. Replay that first, as it was then, or pass "
                    "--new if all these rows are new."
                )
        if files or lone_file:
            is_finished = self.is_of_format_1 or bool(own and own.is_finished and not as_new)
            records = [file.record() for file in files]
            record = ImportRecord(number, records, is_finished, stands_alone, lone_file)
            self._note(history.digest, record)
        everything = self.summary.rows + self.summary.skips
        self.known = everything if self.is_of_format_1 else int(self._earlier["is_known"].sum())
        self.rows = everything - self.known

    @contextmanager
    def recorded(self) -> Iterator[None]:
        """Send the rows inside this block. It saves the record first, and marks it finished after.

        So if sending is cut off, the next replay can finish it, even if the file has grown since.
        """
        for digest in self._unsaved:
            self._save(digest)
        yield
        if (own := self._records.get(self.history.digest)) and not own.is_finished:
            own.is_finished = True
            self._save(self.history.digest)

    def batches(self) -> Iterator[pl.DataFrame]:
        """The rows to send, skips too, with their `id` filled in and their Idempotency-Key."""
        if not self.rows:
            return
        for _, frame in self.history.by_file(skips=True):
            yield self._identified(frame).select(*SCHEMA_WITH_SKIPS, "key")

    def _identified(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Adds each row's `id` and `key`. Format 1 stored such ids, so keep their forms."""
        key, row = pl.lit(self.history.digest), pl.col("row")
        if self.summary.is_timed and not self.summary.totals:
            return frame.with_columns(key=key)
        total_key = key
        if len(self._earlier):
            frame = frame.join(self._earlier, "row", "left", maintain_order="left")
            frame = frame.filter(~pl.col("is_known").fill_null(False)).with_columns(pair=_PAIR)
            frame = frame.join(self._adding_to, "pair", "left", maintain_order="left")
            key, row = pl.col("key").cast(str).fill_null(key), pl.coalesce("first_row", "row")
            # Totals add up only within one import. So a further total for the same user and artist
            # is sent under the key of the import that had the first.
            total_key = pl.when(_IS_UNDATED_TOTAL).then("total_key").cast(str).fill_null(key)
        is_total = pl.col("plays").is_not_null()
        return frame.with_columns(
            key=pl.when(is_total).then(total_key).otherwise(key),
            id=pl.when(is_total & (total_key == key))
            .then(pl.format("r{}", row))
            .when(~is_total & pl.col("own_id").is_not_null())
            .then("own_id")
            .when(is_total | pl.col("is_vague"))
            .then(pl.format("{}:{}", key, row))
            .when(pl.col("time").is_null())
            .then(pl.format("{}:{}", key.str.head(16), row)),
        )

    def _lone_file(self) -> tuple[str, str] | None:
        """Digests of the name and folder of a file like scrobbles.csv, if its user is that name."""
        path, file = self.history.path.resolve(), self.history.files[0]
        if self.history.options.user or file.owner != stem(path.name) or path.is_dir():
            return None
        if not is_impersonal(file.owner):
            return None
        name, folder = xxh3_64_hexdigest(file.owner.encode()), xxh3_64_hexdigest(bytes(path.parent))
        others = [each.lone_file for each in self._records.values() if each.lone_file]
        if any(other[0] == name and other[1] != folder for other in others):
            raise InputError(
                f"{self.history.path} names no user, and a file from another folder was already "
                f"replayed as {file.owner!r}: say whose it is with --user."
            )
        return name, folder

    def _compare(self, files: list[Fingerprints], versions: Versions) -> list[Fingerprints]:
        """Notes which rows earlier versions had. Returns the files that still have rows to send."""
        found, with_news, recounted = [self._earlier], [], [self._recounted]
        for file in files:
            rows = file.rows["row"].to_numpy()
            holder, first_rows = np.full(len(rows), -1), rows.copy()
            is_known, keys = np.zeros(len(rows), np.bool_), list[str]()
            is_changed = versions.has_had(file)
            for version, mask in versions.within(file, oldest_too=bool(self.summary.totals)):
                holder[mask] = len(keys)
                keys.append(version.digest)
                is_changed &= bool(mask.sum() != version.file.rows or len(keys) > 1)
                if version.whole.is_finished:
                    is_known |= mask
                else:
                    first_rows[mask] = row_numbers(version.file)
            had = holder >= 0
            columns = [rows[had], pl.Series(keys, dtype=pl.Categorical)[holder[had]]]
            found.append(
                pl.DataFrame([*columns, first_rows[had], is_known[had]], _EARLIER, orient="col")
            )
            if is_changed:
                recounted.append(pl.Series(rows[~had]))
            if not is_known.all():
                with_news.append(file)
        self._earlier, self._recounted = pl.concat(found), pl.concat(recounted)
        if with_news and len(self._earlier) and self.summary.totals:
            self._join_totals()
        return with_news

    def _join_totals(self) -> None:
        """Notes which import holds each user's total of each artist, unless it was counted anew."""
        totals = pl.concat(
            frame.filter(_IS_UNDATED_TOTAL).select("row", pair=_PAIR)
            for _, frame in self.history.by_file(skips=True)
        )
        fresh = totals.filter(pl.col("row").is_in(self._recounted.implode()))["pair"].implode()
        is_fresh = pl.col("pair").is_in(fresh)
        self._earlier = self._earlier.join(totals.filter(is_fresh), "row", "anti")
        ages = {digest: record.number for digest, record in self._records.items()}
        age = pl.col("key").cast(str).replace_strict(ages)
        held = totals.join(self._earlier, "row").sort(age).unique("pair", keep="first")
        self._adding_to = held.select("pair", total_key="key")

    def _recover(self, files: list[Fingerprints], origins: list[str]) -> bool:
        """Records what the files were when format 1 loaded them. False if that cannot be told."""
        if not (unrecorded := {*origins} - {*map(format_1.origin, self._records)}):
            return True
        search = format_1.EarlierStateSearch(self.history)
        if not (state := search.longest_among(unrecorded)):
            return search.is_conclusive
        digest, lines = state
        parts = [
            replace(each, rows=each.rows.filter(pl.col("line").is_between(had[0], had[-1])))
            for each in files
            if (had := lines.get(each.file))
        ]
        records = [part.record() for part in parts if len(part.rows)]
        self._note(digest, ImportRecord(0, records, is_finished=True, stands_alone=True))
        return True

    def _knows_a_user(self) -> bool:
        users = next(self.history.batches(skips=True))["user"].unique(maintain_order=True)
        paths = (f"/v1/users/{segment(user)}" for user in users.head(USERS_ASKED_ABOUT))
        return any(self._client.http.get(path).is_success for path in paths)

    def _note(self, digest: str, record: ImportRecord) -> None:
        self._records[digest] = record
        self._unsaved.append(digest)

    def _save(self, digest: str) -> None:
        record = self._records[digest]
        if record.is_finished:
            files = [msgspec.structs.replace(file, row_numbers=b"") for file in record.files]
            record = msgspec.structs.replace(record, files=files)
        self._client.apply("PUT", f"/v1/imports/{digest}", content=msgspec.json.encode(record))


def _artist_keys(credits: pl.Series) -> pl.Series:
    keys = {each: artist_key(lead_artist(each) or each) for each in credits.unique()}
    return credits.replace_strict(keys, return_dtype=pl.String)


_PAIR = pl.struct(
    "user",
    pl.coalesce("\0" + pl.col("artist_id"), pl.col("artist").map_batches(_artist_keys, pl.String)),
).hash()
