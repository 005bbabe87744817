"""Splits CSV and TSV text into cells, a block at a time.

A cell is quoted only if its quotes are well formed. Any other quote is part of a name, so a stray
one never swallows the rows after it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from firstspin.readers.sources import Source

SEPARATORS = "\t,;|"
BLOCK_CHARACTERS = 4 << 20
_QUOTED = r'"(?:[^"]|"")*"'


@dataclass(frozen=True)
class Dialect:
    separator: str

    def split(self, lines: pl.Series) -> pl.Series:
        separator = re.escape(self.separator)
        cell = pl.element().str.strip_suffix(self.separator)
        bare = cell.str.slice(1).str.strip_suffix('"').str.replace_all('""', '"', literal=True)
        return (
            (lines + self.separator)
            .str.extract_all(f"(?:{_QUOTED}|[^{separator}]*){separator}")
            .list.eval(pl.when(cell.str.contains(f"^{_QUOTED}$")).then(bare).otherwise(cell))
        )


def blocks(source: Source) -> Iterator[pl.DataFrame]:
    """Frames of `line`, counted from 1, and `text`."""
    first = 1
    with source.text() as stream:
        while block := stream.read(BLOCK_CHARACTERS) + stream.readline():
            lines = pl.Series("text", [block.removesuffix("\n")]).str.split("\n").explode()
            yield lines.to_frame().with_row_index("line", first)
            first += len(lines)
