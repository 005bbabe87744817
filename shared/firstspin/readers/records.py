"""Reads JSON and JSON Lines as a table, whose headings are each record's keys joined by dots.

A list stands for its first item, so that a track by several artists counts for the first.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import islice
from typing import Any

import msgspec
import polars as pl

from firstspin.errors import InputError
from firstspin.readers.cells import SAMPLE_ROWS, Table, tidy
from firstspin.readers.layouts import Layout
from firstspin.readers.sources import InputFile

ROWS_IN_FRAME = 50_000
MAX_DEPTH = 4  # of the objects within a record
_BETWEEN_DOCUMENTS = rb"\n\}\s*\{"  # as jq prints them, one after another
Record = dict[str, Any]
Values = Iterator[tuple[int, Any]]


def is_json(source: InputFile, head: bytes) -> bool:
    # A bracket is not enough: a CSV file may start with the artist "[unknown]".
    return source.suffix in (".json", ".jsonl", ".ndjson") or bool(
        re.match(rb'[\s\[]*\{\s*"', head)
    )


def json_table(source: InputFile, head: bytes, layouts: Sequence[Layout]) -> Table | None:
    has_lines = source.suffix in (".jsonl", ".ndjson") or re.search(rb"\}\s*[\r\n]\s*\{", head)
    by_line = bool(has_lines) and not re.match(rb"\s*(\[|\{\s*\n)", head)
    values = partial(_lines if by_line else _document, source)
    sample = [value for _, value in islice(values(), SAMPLE_ROWS)]

    @cache
    def first_records(keys: Sequence[str]) -> list[Record]:
        return [*filter(None, islice(_records(sample, keys, {}), SAMPLE_ROWS))]

    def headings_under(keys: Sequence[str]) -> list[str]:
        return list({heading: None for record in first_records(keys) for heading in record})

    def is_alike(keys: Sequence[str], others: Sequence[str]) -> bool:
        differing = {*headings_under(keys)} ^ {*headings_under(others)}
        return all(heading.startswith("parent.") for heading in differing)

    wraps_a_list = not by_line and bool(re.match(rb"(?s)\s*\{.*\[\s*\{", head))
    for layout in layouts:
        is_plain = layout.name == "table"
        others = [*_paths_to_lists(sample[0])] if sample and is_plain else []
        for keys in (*layout.within, *others):
            headings = headings_under(keys)
            if not layout.fits(headings):
                continue
            found = layout.find(headings)
            if is_plain and not (found.keys() & {"time", "day", "plays"} or source.options.columns):
                # With no time or count, these may be a library or a user's favourites.
                are_lists = "track" not in found and any(h.startswith("artists") for h in headings)
                if keys not in layout.within or (wraps_a_list and not keys) or are_lists:
                    continue
            if keys not in layout.within and len(sample) == 1:
                alike = [each for each in others if first_records(each) and is_alike(each, keys)]
                _refuse_several_lists(source, alike)
            rows = [[_text(each.get(name)) for name in headings] for each in first_records(keys)]
            frames, unit = partial(_frames, values, keys, by_line), "line" if by_line else "record"
            return Table(source, layout, headings, found, rows, frames, unit)
    return None


def _refuse_several_lists(source: InputFile, paths: Sequence[Sequence[str]]) -> None:
    if len(paths) > 1:
        first, second = (".".join(path)[:40] for path in paths[:2])
        raise InputError(
            f"{source} has listens under both {first!r} and {second!r}: put them in one list, "
            "each with its user."
        )


def _paths_to_lists(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(value, list):
        yield path
    elif isinstance(value, dict) and len(path) < MAX_DEPTH:
        for name, inner in islice(value.items(), SAMPLE_ROWS):
            yield from _paths_to_lists(inner, (*path, name))


def _lines(source: InputFile) -> Values:
    lines = (line for block in source.blocks() for line in b"".join(block).splitlines())
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield number, msgspec.json.decode(line.rstrip(b", "))
            except UnicodeError as error:
                raise InputError(source.not_utf8()) from error
            except (msgspec.DecodeError, RecursionError):
                yield number, None


def _document(source: InputFile) -> Values:
    content = source.whole()
    if re.match(rb"\s*\{", content) and re.search(_BETWEEN_DOCUMENTS, content):
        content = bytearray(b"[%b]" % re.sub(_BETWEEN_DOCUMENTS, b"},{", content))
    try:
        if re.match(rb"\s*\[", content):  # decoding the items one by one takes far less memory
            items = msgspec.json.decode(content, type=list[msgspec.Raw])
            yield from enumerate(map(msgspec.json.decode, items), 1)
        else:
            yield from enumerate(_by_row(msgspec.json.decode(content)), 1)
    except UnicodeError as error:
        raise InputError(source.not_utf8()) from error
    except (msgspec.DecodeError, RecursionError) as error:
        start = content[:40].decode(errors="replace")
        raise InputError(
            f"{source}, which starts {start!r}, is not valid JSON: {error}."
        ) from error


def _by_row(document: Any) -> list[Any]:
    """The records of a table that was saved column by column. Any other document stays whole.

    >>> _by_row({"artist": {"0": "Air", "1": "Muse"}, "plays": [5, 2]})
    [{'artist': 'Air', 'plays': 5}, {'artist': 'Muse', 'plays': 2}]
    """
    columns = [
        [*each.values()] if isinstance(each, dict) and all(map(str.isdecimal, each)) else each
        for each in (document.values() if isinstance(document, dict) else ())
    ]
    are_flat = all(isinstance(c, list) and c and not isinstance(c[0], dict | list) for c in columns)
    if len(columns) > 1 and are_flat and len({*map(len, columns)}) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    return [document]


def _records(value: Any, keys: Sequence[str], around: Record) -> Iterator[Record | None]:
    """The records that the keys lead to. None stands for anything else in their place."""
    # Last.fm sends an object where a list would have one item, and its exporters nest pages.
    outer = value if isinstance(value, list) else [value]
    for item in (i for inner in outer for i in (inner if isinstance(inner, list) else [inner])):
        if not isinstance(item, dict) or (keys and keys[0] not in item):
            yield None
        elif keys:
            others = {name: each for name, each in item.items() if name != keys[0]}
            yield from _records(item[keys[0]], keys[1:], around | _flat(others, "parent."))
        else:
            yield around | _flat(item)


def _flat(record: Record, prefix: str = "", depth: int = 1) -> Record:
    flat = {}
    for name, value in record.items():
        first = next(iter(value), None) if isinstance(value, list) else value
        if not isinstance(first, dict):
            flat[prefix + name] = first
        elif depth < MAX_DEPTH:
            flat.update(_flat(first, f"{prefix}{name}.", depth + 1))
    return flat


def _text(value: Any) -> str | None:
    if isinstance(value, str):
        return value.replace("\0", "")
    return (
        None if value is None or isinstance(value, list) else str(value).lower().removesuffix(".0")
    )


def _frames(
    values: Callable[[], Values], keys: Sequence[str], by_line: bool, table: Table
) -> Iterator[pl.DataFrame]:
    # A column that was chosen by its number is the one that has that place in the sample.
    for field, place in table.found.items():
        if table.layout.columns[field][0].isdecimal():
            table = table.reading(field, place)
    layout = table.layout
    fields = [field for field, headings in layout.columns.items() if headings]

    @lru_cache(maxsize=4096)
    def wanted(headings: tuple[str, ...]) -> list[str | None]:
        found = layout.find(headings)
        return [headings[found[field]] if field in found else None for field in fields]

    def cells(record: Record | None) -> list[str | None]:
        if record is None:
            return ["not a JSON record", *[None] * len(fields)]
        filled = tuple(name for name, value in record.items() if value is not None)
        return [None, *[name and _text(record[name]) for name in wanted(filled)]]

    records = ((line, record) for line, value in values() for record in _records(value, keys, {}))
    rows = (
        (line if by_line else number, *cells(record))
        for number, (line, record) in enumerate(records, 1)
    )
    schema = {"line": pl.UInt32, **dict.fromkeys(["fault", *fields], pl.String)}
    while some := list(islice(rows, ROWS_IN_FRAME)):
        frame = pl.DataFrame(some, schema, orient="row")
        yield frame.with_columns(tidy(frame[field]) for field in fields)
