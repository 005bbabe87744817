"""Splits CSV and TSV text into cells, a block at a time.

A cell is quoted only if its quotes are well formed. Any other quote is part of a name, so a stray
one never swallows the rows after it.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from firstspin.errors import InputError
from firstspin.readers.cells import TOO_FEW, TOO_MANY, tidy
from firstspin.readers.sources import MAX_LINES_IN_ROW, Source

_QUOTED = r' *"(?:[^"]|"")*" *'


@dataclass(frozen=True)
class Dialect:
    separator: str
    quotes_plain_text: bool = True  # if not, "Heroes" is a title that has quotes in it

    def split(self, lines: pl.Series) -> pl.Series:
        """Each line's cells, still quoted and each ending in the separator."""
        separator = re.escape(self.separator)
        return (lines + self.separator).str.extract_all(f"(?:{_QUOTED}|[^{separator}]*){separator}")

    def unquote(self, cells: pl.Series) -> pl.Series:
        quoted = cells.str.contains(f"^{_QUOTED}$")
        if not self.quotes_plain_text:
            quoted &= cells.str.contains(r'""|[,;\t\n]')
        inner = cells.str.strip_chars(" ").str.slice(1).str.strip_suffix('"')
        return inner.str.replace_all('""', '"', literal=True).zip_with(quoted, cells)

    def rows(self, lines: list[str]) -> list[list[str]]:
        """The cells of a few lines."""
        split = self.split(pl.Series(lines, dtype=pl.String))
        cells = iter(self.unquote(split.explode().str.strip_suffix(self.separator)))
        return [[next(cells).strip() for _ in range(count)] for count in split.list.len()]


@dataclass(frozen=True)
class Grid:
    """Where the wanted cells of a file are."""

    dialect: Dialect
    first_line: int
    width: int
    places: Mapping[str, int]

    def frames(self, source: Source) -> Iterator[pl.DataFrame]:
        line = 1
        for block in source.blocks():
            counts = self._separators_by_line(block)
            # Tab-separated files keep bare quotes, so there only the counts can show a quoted tab.
            is_unquoted = self.dialect.separator == "\t" or b'"' not in block
            is_regular = is_unquoted and self.width > 1 and (counts == self.width - 1).all()
            try:
                frame = self._regular(block, line) if is_regular else self._irregular(block, line)
            except (pl.exceptions.ComputeError, UnicodeError) as error:
                raise InputError(source.not_utf8()) from error
            line += len(counts)
            frame = frame.with_columns(tidy(frame[f], self.dialect.unquote) for f in self.places)
            is_filled = pl.any_horizontal(pl.col(f).is_not_null() for f in self.places)
            yield frame.filter(is_filled, pl.col("line") >= self.first_line)

    def _separators_by_line(self, block: bytes) -> np.ndarray:
        codes = np.frombuffer(block, np.uint8)
        separators = np.flatnonzero(codes == ord(self.dialect.separator))
        return np.diff(separators.searchsorted(np.flatnonzero(codes == ord("\n"))), prepend=0)

    def _regular(self, block: bytes, line: int) -> pl.DataFrame:
        """The fast way, for a block in which every separator separates."""
        names = [str(place) for place in range(self.width)]
        table = pl.scan_csv(
            # polars would take a block that starts like a compressed file for one.
            self.dialect.separator.join(names).encode() + b"\n" + block,
            separator=self.dialect.separator,
            quote_char=None,
            infer_schema=False,
        )
        cells = {field: pl.col(str(place)) for field, place in self.places.items()}
        frame = table.select(**cells).collect().rechunk()
        return frame.with_columns(fault=pl.lit(None, pl.String)).with_row_index("line", line)

    def _irregular(self, block: bytes, line: int) -> pl.DataFrame:
        lines = pl.Series("text", block.decode().split("\n")[:-1], pl.String)
        rows = self._joined(lines).to_frame().with_row_index("line", line).drop_nulls()
        cells = self.dialect.split(rows["text"]).list
        count = pl.lit(cells.len())
        return rows.select(
            "line",
            fault=pl.when(count > self.width)
            .then(pl.lit(TOO_MANY))
            .when(count <= max(self.places.values()))
            .then(pl.lit(TOO_FEW)),
            **{
                field: cells.get(place, null_on_oob=True).str.strip_suffix(self.dialect.separator)
                for field, place in self.places.items()
            },
        )

    def _joined(self, lines: pl.Series) -> pl.Series:
        """With each row that spans lines on the first of them, and null on the others."""
        odd = (lines.str.count_matches('"', literal=True) % 2 == 1).arg_true().to_list()
        if len(odd) < 2:
            return lines
        separator = self.dialect.separator
        cell = f'(?:{_QUOTED}|[^"\n{separator}]*)'
        row = re.compile(f"{cell}(?:{re.escape(separator)}{cell}){{{self.width - 1}}}")
        texts = lines.to_list()
        for first, last in pairwise(odd):
            if texts[first] is None or last - first >= MAX_LINES_IN_ROW:
                continue
            stand_alone = all(
                texts[end].count(separator) == self.width - 1 for end in (first, last)
            )
            text = "\n".join(texts[first : last + 1])
            if not stand_alone and row.fullmatch(text):
                texts[first : last + 1] = [text, *[None] * (last - first)]
        return pl.Series(lines.name, texts, pl.String)
