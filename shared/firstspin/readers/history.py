"""Listening history, read in bounded memory."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl
from xxhash import xxh3_128

from firstspin.errors import InputError
from firstspin.preferences import MAX_NAME_LENGTH
from firstspin.readers.options import DEFAULTS, ReadOptions
from firstspin.readers.recognition import recognise
from firstspin.readers.rows import SCHEMA, SCHEMA_WITH_SKIPS, SKIPS, Rows
from firstspin.readers.sources import BLOCK_BYTES, UnrecognisedError, sources

EXAMPLES = 3


class Skipped(dict[str, int]):
    """Reason -> how many. `examples` has the first few places of each, such as "line 7"."""

    def __init__(self) -> None:
        self.examples: dict[str, list[str]] = {}

    def add(self, reason: str, count: int, places: list[str]) -> None:
        self[reason] = self.get(reason, 0) + count
        self.examples[reason] = [*self.examples.get(reason, ()), *places][:EXAMPLES]

    def describe(self, reason: str) -> str:
        return f"{reason} ({', '.join(self.examples[reason])})"


@dataclass(frozen=True)
class Summary:
    format: str
    listens: int
    totals: int
    skipped: Skipped

    @property
    def rows(self) -> int:
        return self.listens + self.totals


class History:
    """What a file, a folder or an archive holds. It can be read any number of times."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        user = options.user
        if user is not None and not 0 < len(user.replace("\0", "").strip()) <= MAX_NAME_LENGTH:
            raise InputError(f"--user must have from 1 to {MAX_NAME_LENGTH:,} characters.")
        self.path, self.options = path, options
        self.files: list[Rows] = []
        self._unrecognised: dict[str, UnrecognisedError] = {}
        for source in sources(path, options):
            try:
                self.files.append(Rows(source, recognise(source)))
            except UnrecognisedError as error:
                self._unrecognised[str(source)] = error
        if not self.files:
            raise next(iter(self._unrecognised.values()), InputError(f"{path} holds no listening."))
        self.format = ", ".join(sorted({file.table.layout.name for file in self.files}))
        self.skipped = Skipped()

    def batches(self, skips: bool = False) -> Iterator[pl.DataFrame]:
        """Frames of SCHEMA, in the order of the files. Each pass counts `skipped` afresh.

        With `skips` they are of SCHEMA_WITH_SKIPS, and hold the tracks that were skipped too.
        Those are numbered -1, -2 and so on, so that a play has the same `row` either way.
        """
        self.skipped = Skipped()
        for name in self._unrecognised:
            self.skipped.add("file not recognised", 1, [name])
        rows = skip_rows = 0
        named_users: set[str] = set()
        for file in self.files:
            for frame in self._readable(file):
                is_skip = frame["reason"].is_not_null()
                row = (-is_skip.cum_sum().cast(pl.Int64) - skip_rows).zip_with(
                    is_skip, (~is_skip).cum_sum().cast(pl.Int64) + (rows - 1)
                )
                frame = frame.with_columns(row=row, skipped=is_skip)
                rows, skip_rows = rows + int((~is_skip).sum()), skip_rows + int(is_skip.sum())
                if self.options.user:
                    named_users.update(frame["user"].unique(), [file.named_owner or ""])
                    self._refuse_several(named_users)
                frame = self._identified(frame, file.owner)
                if skips:
                    yield frame.select(SCHEMA_WITH_SKIPS.names())
                elif not is_skip.all():
                    yield frame.filter(~is_skip).select(SCHEMA.names())
        if not rows:
            causes = "; ".join(map(self.skipped.describe, self.skipped)) or "it has no rows"
            raise InputError(f"{self.path} holds no listens: {causes}.")

    def check(self) -> Summary:
        """Read everything once, and refuse what is mostly unreadable or ambiguous."""
        listens = totals = 0
        for batch in self.batches():
            listens += batch["plays"].null_count()
            totals += batch["plays"].count()
        return Summary(self.format, listens, totals, self.skipped)

    @cached_property
    def digest(self) -> str:
        """A hash of the content and of whose it is, which identifies the import."""
        digest = xxh3_128(repr(sorted(self.options.columns.items())).encode())
        for file in self.files:
            digest.update(f"\0{file.owner}\0".encode())
            for chunk in file.source.chunks(BLOCK_BYTES):
                digest.update(chunk)
        return digest.hexdigest()

    def _readable(self, file: Rows) -> Iterator[pl.DataFrame]:
        """The rows to keep. The others are counted."""
        prefix = f"{file.source} " if file.source.is_member else ""
        kept, broken, first = 0, Counter[str](), dict[str, str]()
        for frame in file.frames():
            if frame["reason"].count():
                skipped = frame.drop_nulls("reason").group_by("reason", maintain_order=True)
                counts = skipped.agg(pl.len(), pl.col("line").head(EXAMPLES))
                for reason, count, lines in counts.iter_rows():
                    places = [f"{prefix}{file.table.unit} {line}" for line in lines]
                    self.skipped.add(reason, count, places)
                    if reason not in file.not_listens:
                        broken[reason] += count
                        first.setdefault(reason, f"{file.table.unit} {lines[0]}")
                frame = frame.filter(pl.col("reason").is_null() | pl.col("reason").is_in([*SKIPS]))
            kept += len(frame)
            if len(frame):
                yield frame
        if broken.total() > kept:
            reason = max(broken, key=broken.__getitem__)
            raise InputError(
                f"{file.source} is mostly unreadable as {file.table.layout.name}: "
                f"{broken.total():,} of {broken.total() + kept:,} rows are broken, most often by "
                f"{reason}, first at {first[reason]}."
            )

    def _identified(self, frame: pl.DataFrame, owner: str | None) -> pl.DataFrame:
        if owner:
            frame = frame.with_columns(user=pl.lit(owner))
        if frame["is_vague"].any():
            # Listens that share only a day or a placeholder are not reports of one listen.
            is_vague = pl.col("is_vague") & pl.col("plays").is_null()
            origin = pl.when(is_vague).then(pl.format(f"{self.digest}:{{}}", "row"))
            frame = frame.with_columns(pl.col("id").fill_null(origin))
        return frame

    def _refuse_several(self, users: set[str]) -> None:
        if len(names := sorted(filter(None, users))) > 1:
            raise InputError(
                f"--user is for one person's export, but {self.path} has both "
                f"{names[0]!r} and {names[1]!r}."
            )


def read(path: Path | str, options: ReadOptions = DEFAULTS) -> History:
    return History(Path(path), options)
