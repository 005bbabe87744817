"""Decides which layout a file of listening is in, with what the caller said about it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from firstspin.errors import InputError
from firstspin.readers.cells import Table
from firstspin.readers.events import with_events
from firstspin.readers.inference import with_inferred_columns
from firstspin.readers.layouts import COLUMNS, LAYOUTS, TABLE, Layout, key
from firstspin.readers.options import ReadOptions
from firstspin.readers.refusals import refusal
from firstspin.readers.sources import InputFile, UnrecognisedError
from firstspin.readers.tables import open_table

# Layouts that share a name are translations of the first, which is the one that --format means.
_BY_NAME = {each.name: next(a for a in LAYOUTS if a.name == each.name) for each in LAYOUTS}
_KINDS_OF_TABLE = dict.fromkeys(["csv", "tsv", "json", "jsonl", "parquet", "xlsx"], TABLE)
_MAX_COLUMN = 10_000


def recognise(source: InputFile) -> Table:
    options = source.options
    layouts = [
        layout
        for layout in _candidates(options)
        if options.format or not layout.names_in or source.beside(layout.names_in)
    ]
    table = open_table(source, layouts, _wanted(options))
    if table.layout.name != TABLE.name:
        return table
    chosen = {*map(_field, options.columns)}
    if source.is_member and not table.found.keys() & {"user", "time", "day", "plays"}:
        # This may be one of an export's side files, whose odd columns must not refuse it all.
        with suppress(InputError):
            table = with_inferred_columns(table, chosen)
        if not table.found.keys() & {"time", "day", "plays"}:
            raise UnrecognisedError(f"{source} lists music, but not who played it or when.")
    table = with_inferred_columns(table, chosen)
    if not chosen and table.found.keys() <= {"artist", "artist_id", "id"}:
        raise UnrecognisedError(refusal(source, source.head(), _wanted(options)))
    return with_events(table)


def _candidates(options: ReadOptions) -> list[Layout]:
    if not options.format:
        return [_with_columns(TABLE, options.columns)] if options.columns else list(LAYOUTS)
    layout = (_BY_NAME | _KINDS_OF_TABLE).get(options.format.lower())
    if layout is None:
        raise InputError(f"--format {options.format} is not one of {', '.join(_BY_NAME)}.")
    return [_with_columns(replace(layout, signs=(), shapes={}), options.columns)]


def _with_columns(layout: Layout, columns: Mapping[str, str]) -> Layout:
    if not columns:
        return layout
    chosen = {_field(name): column for name, column in columns.items()}
    given = {field: column for field, column in chosen.items() if column != "-"}
    numbers = {int(column[:9]): field for field, column in given.items() if column.isdecimal()}
    if not all(1 <= number <= _MAX_COLUMN for number in numbers):
        raise InputError(f"--columns counts from 1 to {_MAX_COLUMN:,}.")
    taken = set(map(key, given.values()))
    aliases = {
        field: [heading for heading in headings if key(heading) not in taken]
        for field, headings in layout.columns.items()
        if field not in chosen
    }
    has_artist = bool({"artist", "artist_id"} & given.keys())
    positions = [numbers.get(number + 1, "-") for number in range(max(numbers, default=0))]
    return replace(
        layout,
        columns=aliases | {field: [column] for field, column in given.items()},
        needs=[("artist", "artist_id"), *((field,) for field in given)],
        positions=positions if has_artist and len(numbers) == len(given) else (),
    )


def _field(name: str) -> str:
    for field, aliases in COLUMNS.items():
        if key(name) in map(key, (field, *aliases)):
            return field
    raise InputError(f"--columns names {name!r}, which is not one of {', '.join(COLUMNS)}.")


def _wanted(options: ReadOptions) -> str:
    if options.columns:
        given = ", ".join(column for column in options.columns.values() if column != "-")
        return f"artist column, or not all of the columns {given} that --columns names"
    if options.format:
        return f"rows in the layout {options.format}"
    return (
        "known layout and no header that names an artist beside a user, time, track or plays: "
        "say which column is which with --columns, or name its --format"
    )
