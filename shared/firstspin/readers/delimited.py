"""Splits CSV and TSV text into cells, a block at a time.

A cell is quoted only if its quotes are well formed. Any other quote is part of a name, so a stray
one does not swallow the rows after it.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from firstspin.errors import InputError
from firstspin.readers.cells import TOO_FEW, TOO_MANY, tidy
from firstspin.readers.sources import MAX_LINES_IN_ROW, Block, InputFile, occurrences
from firstspin.readers.threads import map_in_threads

_QUOTED = r' *"(?:[^"]|"")*" *'
_SHAPES = (("plays", r"\d"), ("time", r"\d|^ *$"))
# polars mistakes text that starts with these bytes for compressed data or a byte-order mark.
_MISTAKEN_BY_POLARS = (b"x^", b"x\x01", b"x\x9c", b"x\xda", b"\x1f\x8b", b"(\xb5", b"\xef\xbb")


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
        if not quoted.any():
            return cells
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

    def frames(self, source: InputFile) -> Iterator[pl.DataFrame]:
        line = 1
        try:
            for frame in map_in_threads(self._cells, source.blocks()):
                is_filled = pl.any_horizontal(pl.col(*self.places).is_not_null())
                yield frame.with_row_index("line", line).filter(
                    is_filled, pl.col("line") >= self.first_line
                )
                line += len(frame)
        except UnicodeError as error:
            raise InputError(source.not_utf8()) from error

    def _cells(self, pieces: Block) -> pl.DataFrame:
        """A row for each line."""
        block = b"".join(pieces)
        block = block.replace(b"\0", b"") if b"\0" in block else block
        if self.width > 1 and not block.startswith(_MISTAKEN_BY_POLARS):
            with suppress(pl.exceptions.PolarsError):
                if (frame := self._regular(block)) is not None:
                    return frame
        return self._irregular(block)

    def _regular(self, block: bytes) -> pl.DataFrame | None:
        """The fast way, for a block in which each line is a whole row with well-formed quotes."""
        separator = self.dialect.separator
        # Quotes in a tab-separated file are mostly part of names, so polars is told to ignore them.
        # A tab that really is in quotes makes the count of separators wrong, which is seen below.
        is_quoted = separator != "\t" and b'"' in block
        if is_quoted:
            cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{separator}]*)'
            rows = rf"^(?:{cell}(?:[{separator}]{cell}){{{self.width - 1}}}\n)*$"
            if not pl.Series([block.decode()]).str.contains(rows).item():
                return None
        schema = {str(place): pl.String for place in range(self.width)}
        scan = pl.scan_csv(
            block,
            has_header=False,
            separator=separator,
            quote_char='"' if is_quoted else None,
            schema=schema,
        )
        last = str(self.width - 1)
        table = scan.select(*{last, *map(str, self.places.values())}).collect()
        if not is_quoted:
            # With this many separators, a line can be too short only if another is too long.
            if occurrences(block, separator) != len(table) * (self.width - 1):
                return None
            if table[last].has_nulls():
                scan.collect()  # polars refuses a line that is too long, if it reads every column
        unquote = None if is_quoted else self.dialect.unquote
        has_tabs = separator != "\t" and b"\t" in block
        cells = {
            field: tidy(table[str(at)], unquote, has_tabs) for field, at in self.places.items()
        }
        return pl.DataFrame(cells).with_columns(fault=pl.lit(None, pl.String))

    def _irregular(self, block: bytes) -> pl.DataFrame:
        """The slow way, which reads any block and says which of its rows are at fault."""
        lines = pl.Series(block.decode().split("\n")[:-1], dtype=pl.String)
        lines = self._joined(lines).replace("```", "")  # the end of a block of Markdown
        rows = self.dialect.split(lines).list

        def column(place: int) -> pl.Series:
            cells = rows.get(place, null_on_oob=True).str.strip_suffix(self.dialect.separator)
            return tidy(cells, self.dialect.unquote)

        count = pl.lit(rows.len())
        fault = pl.when(count > self.width).then(pl.lit(TOO_MANY))
        fault_or_none = fault.when(count <= max(self.places.values())).then(pl.lit(TOO_FEW))
        cells = [column(place).alias(field) for field, place in self.places.items()]
        return pl.select(*cells, fault=fault_or_none)

    def _joined(self, lines: pl.Series) -> pl.Series:
        """Joins the lines of a row that spans several. Nulls keep the other lines' numbers."""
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
            text = "\n".join(texts[first : last + 1])
            if row.fullmatch(text) and not self._are_two_rows(texts[first], texts[last]):
                texts[first : last + 1] = [text, *[None] * (last - first)]
        return pl.Series(lines.name, texts, pl.String)

    def _are_two_rows(self, opening: str, closing: str) -> bool:
        """Whether the ends of what could be one quoted cell are rows with a stray quote each.

        Rows are as wide as the table, and have digits where the plays and the time are.
        """
        rows = [line.split(self.dialect.separator) for line in (opening, closing)]
        if any(len(cells) != self.width for cells in rows):
            return False
        return self.dialect.separator == "\t" or all(  # a cell hardly holds that many tabs
            re.search(shape, cells[self.places[field]])
            for field, shape in _SHAPES
            if field in self.places
            for cells in rows
        )
