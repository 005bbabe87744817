"""Reads Parquet as a table of text, a slice at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from firstspin.errors import InputError
from firstspin.readers.cells import SAMPLE_ROWS, Table, tidy
from firstspin.readers.layouts import Layout
from firstspin.readers.sources import InputFile

ROWS_IN_SLICE = 250_000


def parquet_table(source: InputFile, layouts: Sequence[Layout]) -> Table | None:
    with _scanning(source) as scan:
        cells = dict(_cells(scan))
        for layout in layouts:
            if layout.fits(headings := list(cells)):
                sample = scan.head(SAMPLE_ROWS).select(**cells).collect().rows()
                found = layout.find(headings)
                return Table(source, layout, headings, found, sample, _frames, "row")
    return None


@contextmanager
def _scanning(source: InputFile) -> Iterator[pl.LazyFrame]:
    content = Path(str(source.file)) if source.is_plain else bytes(source.whole())
    try:
        yield pl.scan_parquet(content, glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{source} cannot be read as Parquet: {cause}.") from error


def _frames(table: Table) -> Iterator[pl.DataFrame]:
    with _scanning(table.source) as scan:
        every_cell = dict(_cells(scan))
        cells = {field: every_cell[heading] for field, heading in table.columns.items()}
        for start in count(0, ROWS_IN_SLICE):
            frame = scan.slice(start, ROWS_IN_SLICE).select(**cells).collect()
            if frame.is_empty():
                return
            frame = frame.select(*map(tidy, frame), fault=pl.lit(None, pl.String))
            yield frame.with_row_index("line", start + 1)


def _cells(scan: pl.LazyFrame) -> Iterator[tuple[str, pl.Expr]]:
    for place, (heading, dtype) in enumerate(scan.collect_schema().items()):
        yield from _texts(heading, pl.nth(place), dtype)


def _texts(heading: str, column: pl.Expr, dtype: Any) -> Iterator[tuple[str, pl.Expr]]:
    """As in JSON, a list stands for its first item, and a struct for its fields."""
    if isinstance(dtype, pl.List):
        yield from _texts(heading, column.list.first(), dtype.inner)
    elif isinstance(dtype, pl.Struct):
        for each in dtype.fields:
            yield from _texts(f"{heading}.{each.name}", column.struct[each.name], each.dtype)
    elif dtype == pl.Datetime:
        yield from _texts(heading, column.dt.epoch("us") / 1e6, pl.Float64)
    elif dtype == pl.Duration:
        yield heading, pl.format("0:00:{}", (column.dt.total_milliseconds() / 1e3))
    elif dtype.is_float():  # pandas turns whole numbers into floats if one is missing
        yield heading, column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    elif dtype == pl.Binary:  # some writers store text as bytes
        yield heading, column.map_elements(partial(bytes.decode, errors="replace"), pl.String)
    elif not dtype.is_nested():
        yield heading, column.cast(pl.String).str.replace_all("\0", "", literal=True)
