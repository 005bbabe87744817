"""Reads Parquet as a table of text, a slice at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import polars as pl

from firstspin.errors import InputError
from firstspin.readers.cells import Table, tidy
from firstspin.readers.layouts import Layout
from firstspin.readers.sources import Source

ROWS_IN_SLICE = 250_000


def parquet_table(source: Source, layouts: Sequence[Layout]) -> Table | None:
    with _scanning(source) as scan:
        headings = scan.collect_schema().names()
    for layout in layouts:
        if layout.fits(headings):
            found = layout.find(headings)
            return Table(layout, headings, found, partial(_frames, source, found), "row")
    return None


@contextmanager
def _scanning(source: Source) -> Iterator[pl.LazyFrame]:
    content = Path(str(source.file)) if source.is_plain else bytes(source.whole())
    try:
        yield pl.scan_parquet(content, glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{source} cannot be read as Parquet: {cause}.") from error


def _frames(source: Source, found: Mapping[str, int]) -> Iterator[pl.DataFrame]:
    with _scanning(source) as scan:
        types = scan.collect_schema().dtypes()
        cells = {field: _text(pl.nth(place), types[place]) for field, place in found.items()}
        for start in count(0, ROWS_IN_SLICE):
            frame = scan.slice(start, ROWS_IN_SLICE).select(**cells).collect()
            if frame.is_empty():
                return
            frame = frame.select(tidy(frame[field]) for field in found)
            yield frame.with_columns(fault=pl.lit(None, pl.String)).with_row_index(
                "line", start + 1
            )


def _text(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Datetime:
        column, dtype = column.dt.epoch("us") / 1e6, pl.Float64()
    if dtype.is_float():  # pandas stores whole numbers so once one is missing
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)
