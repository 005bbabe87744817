"""Opens a file of any kind as a table, and reads the small tables that go with listening."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from firstspin.errors import InputError
from firstspin.preferences import MAX_NAME_LENGTH, fold
from firstspin.readers.cells import TOO_FEW, Table
from firstspin.readers.headers import delimited_table
from firstspin.readers.layouts import COLUMNS, Aliases, Layout, key
from firstspin.readers.options import DEFAULTS, ReadOptions
from firstspin.readers.parquet import parquet_table
from firstspin.readers.records import is_json, json_table
from firstspin.readers.refusals import refusal
from firstspin.readers.sources import InputFile, UnrecognisedError, sources

_ADVICE = {
    **dict.fromkeys([".xls", ".ods", ".numbers"], "is a spreadsheet: save it as xlsx or CSV"),
    **dict.fromkeys(
        [".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".zip"], "must be unpacked first"
    ),
}
_GROUPS = Layout(
    "groups",
    {"user": (*COLUMNS["user"], "id", "name"), "group": ("group", "group_name", "genre", "label")},
    needs=[("user",), ("group",)],
    positions=("user", "group"),
)
_PADDED_GROUPS = Layout("groups", positions=("user", "group", "-empty"), shapes={"-empty": ""})


def open_table(source: InputFile, layouts: Sequence[Layout], wanted: str) -> Table:
    """The file, in the first layout that it fits. `wanted` tells a refusal what was missing."""
    if source.suffix in _ADVICE:
        raise UnrecognisedError(f"{source} {_ADVICE[source.suffix]}.")
    head = source.head()
    if not head.strip():
        raise UnrecognisedError(f"{source} is empty.")
    if head.startswith(b"PAR1") and b"\0" in head:
        table = parquet_table(source, layouts)
    elif re.match(rb"\s*<[?!]|%PDF", head):
        table = None
    elif source.sheet is None and is_json(source, head):
        table = json_table(source, head, layouts)
    else:
        table = delimited_table(source, head, layouts)
    if not table:
        raise UnrecognisedError(refusal(source, head, wanted))
    return table


def read_table(
    path: Path | str, columns: Aliases, required: Sequence[str], options: ReadOptions = DEFAULTS
) -> pl.DataFrame:
    """One text column for each key of `columns`, found by that name or by its aliases.

    An empty cell is null, and so is every cell of an optional column that the file lacks. Of a
    workbook, the first sheet that has the required columns is read.
    """
    return named_columns(_sheets(path, options), columns, required)


def named_columns(
    sheets: list[InputFile], columns: Aliases, required: Sequence[str]
) -> pl.DataFrame:
    return _whole(_first_table(sheets, columns, required), columns).select(*columns)


def every_column(
    path: Path | str, columns: Aliases, required: Sequence[str], options: ReadOptions = DEFAULTS
) -> tuple[list[str], pl.DataFrame]:
    """The table that `read_table` would read: its headings, and all its columns as text."""
    table = _first_table(_sheets(path, options), columns, required)
    found = {f"column {place + 1}": place for place in range(len(table.headings))}
    aliases = {field: [table.headings[place]] for field, place in found.items()}
    table = replace(table, found=found, layout=Layout("table", aliases))
    return list(table.headings), _whole(table, found).select(*found)


def _first_table(sheets: list[InputFile], columns: Aliases, required: Sequence[str]) -> Table:
    aliases = {field: (field, *others) for field, others in columns.items()}
    layouts = [Layout("table", aliases, needs=[(field,) for field in required])]
    wanted = f"header that names {' and '.join(required) or ' or '.join(columns)}"
    for sheet in sheets[:-1]:
        with suppress(UnrecognisedError):
            return open_table(sheet, layouts, wanted)
    return open_table(sheets[-1], layouts, wanted)


def read_groups(path: Path | str, options: ReadOptions = DEFAULTS) -> dict[str, str]:
    """Each user's group. Groups that differ only in case are one, spelled as first seen."""
    source = _sheets(path, options)[0]
    table = open_table(source, [_PADDED_GROUPS, _GROUPS], "columns user and group")
    rows = _whole(table, _GROUPS.columns).select("line", "user", "group")
    if not _GROUPS.fits(table.headings):
        rows = _below_any_header(source, table, rows)
    groups: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for line, user, spelling in rows.drop_nulls("group").iter_rows():
        place = f"{source} {table.unit} {line}"
        if user is None:
            raise InputError(f"{place} has a group but no user.")
        if max(len(user), len(spelling)) > MAX_NAME_LENGTH:
            raise InputError(f"{place} has a name of over {MAX_NAME_LENGTH:,} characters.")
        group = spellings.setdefault(fold(spelling), spelling)
        if groups.setdefault(user, group) != group:
            raise InputError(f"{place} puts {user!r} in {group!r}, as well as in {groups[user]!r}.")
    return groups


def _below_any_header(source: InputFile, table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Two columns go by position, unless a heading says that they are the other way round."""
    user, group = ({*map(key, aliases)} for aliases in _GROUPS.columns.values())
    first, second = (key(cell or "") for cell in rows.row(0)[1:]) if len(rows) else ("", "")
    if len(table.headings) > len(table.layout.positions) or first in group or second in user:
        raise InputError(f"{source} needs a header that names the columns user and group.")
    return rows[1:] if first in user or second in group else rows


def _sheets(path: Path | str, options: ReadOptions) -> list[InputFile]:
    """The one file, or the sheets of the one workbook."""
    found = [] if Path(path).is_dir() else sources(Path(path), options)
    if len({str(source.file) for source in found}) != 1:
        raise InputError(f"{path} is not a single table.")
    return found


def _whole(table: Table, fields: Iterable[str]) -> pl.DataFrame:
    schema = {"line": pl.UInt32, **dict.fromkeys(["fault", *fields], pl.String)}
    rows = pl.concat([pl.DataFrame(schema=schema), *table.frames()], how="diagonal")
    for line, fault in rows.filter(pl.col("fault") != TOO_FEW).select("line", "fault").iter_rows():
        raise InputError(f"{table.source} {table.unit} {line} cannot be read: {fault}.")
    return rows
