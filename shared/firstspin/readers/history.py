"""Listening history, read in bounded memory."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path, PurePosixPath

import polars as pl
from xxhash import xxh3_128

from firstspin.errors import InputError
from firstspin.preferences import MAX_NAME_LENGTH
from firstspin.readers.cells import Table
from firstspin.readers.options import DEFAULTS, ReadOptions
from firstspin.readers.owners import could_be_people, is_side_file, may_list_music, owners, stem
from firstspin.readers.recognition import recognise
from firstspin.readers.rows import NOBODY, SCHEMA, SCHEMA_WITH_SKIPS, SKIPS, Rows
from firstspin.readers.sources import BLOCK_BYTES, InputFile, UnrecognisedError, sources
from firstspin.readers.threads import prefetched
from firstspin.readers.twins import KnownPlays, without_echoes

EXAMPLES = 3
# Rows that cannot be recognised by their time: those with none, and listens with only a day.
IS_UNTIMED = pl.col("time").is_null() | (pl.col("is_vague") & pl.col("plays").is_null())
# Rows with these reasons still take a row number. Stored ids hold it, so this must not change.
_NUMBERED = [*SKIPS, NOBODY]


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
    skipped: Skipped  # the rows that are not plays, skips among them
    skips: int
    is_timed: bool  # whether every row has a moment of its own

    @property
    def rows(self) -> int:
        return self.listens + self.totals


class History:
    """What a file, a folder or an archive holds. It can be read any number of times."""

    def __init__(self, path: Path, options: ReadOptions, owner: str | None = None) -> None:
        user = options.user
        if user is not None and not 0 < len(user.replace("\0", "").strip()) <= MAX_NAME_LENGTH:
            raise InputError(f"--user must have from 1 to {MAX_NAME_LENGTH:,} characters.")
        self.path, self.options = path, options
        self.files: list[Rows] = []
        self.passed_over: list[tuple[InputFile, str]] = []  # each with the reason
        self._open(sources(path, options), owner)
        self.format = ", ".join(sorted({file.table.layout.name for file in self.files}))
        self.skipped = Skipped()

    def _open(self, found: list[InputFile], owner: str | None) -> None:
        tables, refusals = [], []
        for source in found:
            try:
                table = None if is_side_file(source.path) else recognise(source)
            except UnrecognisedError as error:
                refusals.append(error)
                self.passed_over.append((source, "file not recognised"))
                continue
            if table is None:
                self.passed_over.append((source, "file of likes or bans"))
            elif _is_anonymous(table) and len(found) > 1 and may_list_music(source.file_path):
                self.passed_over.append((source, "file that lists music, not plays"))
            else:
                tables.append(table)
        if not tables:
            raise next(iter(refusals), InputError(f"{self.path} holds no listening."))
        if not self.options.user:
            _refuse_sheets_of_people(tables)
        names = owners([table.source.file_path for table in tables])
        files = [Rows(table, owner or name) for table, name in zip(tables, names, strict=True)]
        layouts = {(file.owner, file.table.layout.name) for file in files}
        for file in files:
            if (file.owner, file.table.layout.repeats) in layouts:
                self.passed_over.append((file.source, "file that repeats another"))
            else:
                self.files.append(file)

    def batches(self, skips: bool = False) -> Iterator[pl.DataFrame]:
        """Frames of SCHEMA, in the order of the files. Each pass counts `skipped` afresh.

        With `skips` they are of SCHEMA_WITH_SKIPS, and hold the tracks that were skipped too.
        Those are numbered -1, -2 and so on, so that a play has the same `row` either way.
        """
        for _, frame in self.by_file(skips):
            yield frame.select((SCHEMA_WITH_SKIPS if skips else SCHEMA).names())

    def by_file(self, skips: bool) -> Iterator[tuple[Rows, pl.DataFrame]]:
        """As `batches`, each with its file, and with `line`, `is_vague` and `own_id` too."""
        self.skipped = Skipped()
        for source, reason in self.passed_over:
            self.skipped.add(reason, 1, [str(source)])
        rows = skip_rows = given = 0
        named_users: set[str] = set()
        for file in self.files:
            others = self._known_plays.get((file.owner, file.table.layout.name))
            for readable in self._readable(file):
                frame = _numbered(readable, rows, skip_rows)
                skip_rows += (skipped := int(frame["skipped"].sum()))
                rows += len(readable) - skipped
                if self.options.user:
                    named_users.update(frame["user"].unique(), [file.named_owner or ""])
                    self._refuse_several(named_users)
                frame = frame.filter(~pl.col("skipped")) if skipped and not skips else frame
                if len(frame):
                    given += len(frame)
                    frame = without_echoes(self._identified(frame, file.owner))
                    yield file, others.matched(frame) if others else frame
        if not given:
            causes = "; ".join(map(self.skipped.describe, self.skipped)) or "it has no rows"
            raise InputError(f"{self.path} holds no listens: {causes}.")

    def check(self) -> Summary:
        """Read everything once, and refuse what is mostly unreadable or ambiguous."""
        listens = totals = skips = untimed = 0
        for _, frame in self.by_file(skips=True):
            skips += int(frame["skipped"].sum())
            totals += frame["plays"].count()
            listens += frame["plays"].null_count()
            untimed += frame["time"].null_count() + int(frame["is_vague"].sum())
        return Summary(self.format, listens - skips, totals, self.skipped, skips, not untimed)

    @cached_property
    def digest(self) -> str:
        """A hash of the content and of whose it is, which identifies the import."""
        digest = xxh3_128(repr(sorted(self.options.columns.items())).encode())
        for file in self.files:
            digest.update(f"\0{file.owner}\0".encode())
            for chunk in file.source.chunks(BLOCK_BYTES):
                digest.update(chunk)
        return digest.hexdigest()

    @cached_property
    def _known_plays(self) -> dict[tuple[str | None, str], KnownPlays]:
        """For each of a person's layouts but the first, their plays in the layouts before it."""
        layouts: defaultdict[str, defaultdict[str, list[Rows]]] = defaultdict(
            lambda: defaultdict(list)
        )
        # A service that gives lengths may time a play by its end, so the others' times come first.
        for file in sorted(self.files, key=lambda file: "ms_played" in file.table.found):
            if file.owner:
                layouts[file.owner][file.table.layout.name].append(file)
        found: dict[tuple[str | None, str], KnownPlays] = {}
        for owner, files in layouts.items():
            known = KnownPlays()
            for before, layout in pairwise(files):
                for frame in (frame for file in files[before] for frame in file.frames()):
                    plays = _numbered(frame.filter(pl.col("reason").is_null()), 0, 0)
                    known = known.including(without_echoes(plays.with_columns(user=pl.lit(owner))))
                found[owner, layout] = known
        return found

    def _readable(self, file: Rows) -> Iterator[pl.DataFrame]:
        """The rows to keep. The others are counted."""
        prefix = f"{file.source} " if file.source.is_member else ""
        kept, broken, first = 0, Counter[str](), dict[str, str]()
        for frame in prefetched(file.frames()):
            if frame["reason"].count():
                skipped = frame.drop_nulls("reason").group_by("reason", maintain_order=True)
                counts = skipped.agg(pl.len(), pl.col("line").head(EXAMPLES))
                for reason, count, lines in counts.iter_rows():
                    places = [f"{prefix}{file.table.unit} {line}" for line in lines]
                    self.skipped.add(reason, count, places)
                    if reason not in file.not_listens:
                        broken[reason] += count
                        first.setdefault(reason, f"{file.table.unit} {lines[0]}")
                frame = frame.filter(pl.col("reason").is_null() | pl.col("reason").is_in(_NUMBERED))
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
        frame = frame.hstack([frame["id"].alias("own_id")])  # `with_columns` would copy them all
        if owner:
            frame = frame.with_columns(user=pl.lit(owner))
        if frame["is_vague"].any():
            # Listens on the same day would pass for duplicates, so each gets an id of its own.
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


def _is_anonymous(table: Table) -> bool:
    """Whether it is a plain table, and not a service's export, and names no user."""
    return table.layout.name == "table" and "user" not in table.found


def _refuse_sheets_of_people(tables: list[Table]) -> None:
    """The sheets of a workbook are all its owner's, so sheets called Ann and Bob are in doubt."""
    for workbook, sheets in groupby(filter(_is_anonymous, tables), lambda t: t.source.file_path):
        names = could_be_people([sheet.source.path.name for sheet in sheets])
        if len(names) > 1:
            raise InputError(
                f"{workbook} has the sheets {names[0]!r} and {names[1]!r}, which name no user: "
                "add a column of users, or say with --user whose they all are."
            )


def _numbered(frame: pl.DataFrame, rows: int, skips: int) -> pl.DataFrame:
    """Adds the columns `row` and `skipped`, given how many rows and skips came before.

    A row with a placeholder for its artist takes a number, and is then dropped.
    """
    if not frame["reason"].count():
        return frame.with_columns(row=pl.int_range(rows, rows + len(frame)), skipped=False)
    is_skip = pl.col("reason").is_in([*SKIPS]).fill_null(False)
    row = pl.when(is_skip).then(-is_skip.cum_sum().cast(int) - skips)
    return frame.with_columns(
        row=row.otherwise((~is_skip).cum_sum().cast(int) + rows - 1),
        skipped=is_skip,
        plays=pl.when(~is_skip).then("plays"),
    ).filter(pl.col("reason").ne_missing(NOBODY))


def read(path: Path | str, options: ReadOptions = DEFAULTS) -> History:
    return History(Path(path), options)


def read_together(paths: Sequence[Path], options: ReadOptions = DEFAULTS) -> list[History]:
    """Reads several paths. Given ann/plays.csv and bob/plays.csv, the users are ann and bob."""
    whole = [path.resolve() for path in paths]
    names = Counter(path.name for path in set(whole))
    namesakes = [path for path in whole if names[path.name] > 1 and path.is_file()]
    inside = [PurePosixPath(stem(path.name), path.parent.name, path.name) for path in namesakes]
    owner = dict(zip(namesakes, owners(inside), strict=True))
    return [History(path, options, owner.get(path.resolve())) for path in paths]
