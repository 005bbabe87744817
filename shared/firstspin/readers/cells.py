"""What every kind of file is first turned into: frames of text, one column to a field."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from firstspin.readers.layouts import Layout
from firstspin.readers.sources import InputFile

SAMPLE_ROWS = 200
TOO_FEW, TOO_MANY = "too few columns", "too many columns"
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # as str.strip sees them
_UNTIDY = (
    r'(?s)^$|^".*"$'  # empty, or in quotes
    r"|^[\x00-\x20\s]|[\x00-\x20\s]$|\xa0"  # with a space to trim or to replace
    r"|[\p{M}\u1100-\u11ff]"  # with an accent or a Korean letter that may join the one before
)


@dataclass(frozen=True)
class Table:
    """A file whose layout is known, and where in it each field is."""

    source: InputFile
    layout: Layout
    headings: Sequence[str]
    found: Mapping[str, int]  # field -> its place among the headings
    sample: Sequence[Sequence[str | None]]  # the first rows, with every column
    reader: Callable[["Table"], Iterator[pl.DataFrame]]
    unit: str = "line"  # what the column `line` counts, for messages

    @property
    def columns(self) -> dict[str, str]:
        return {field: self.headings[place] for field, place in self.found.items()}

    def frames(self) -> Iterator[pl.DataFrame]:
        """Columns `line`, `fault` (why the row could not be split, or null), and the fields."""
        return self.reader(self)

    def values(self, place: int) -> list[str]:
        """The filled cells of one column of the sample."""
        return [cell for row in self.sample if place < len(row) and (cell := row[place])]

    def values_of(self, field: str) -> list[str]:
        return self.values(self.found[field]) if field in self.found else []

    def deriving(self, **fields: pl.Expr) -> "Table":
        """The same table with these fields worked out from others."""
        derived = {**self.layout.derived, **fields}
        return replace(self, layout=replace(self.layout, derived=derived))

    def reading(self, field: str, place: int | None) -> "Table":
        """The same table with a field taken from another column, or from none."""
        found = {name: at for name, at in self.found.items() if name != field}
        columns = {**self.layout.columns, field: [] if place is None else [self.headings[place]]}
        return replace(
            self,
            layout=replace(self.layout, columns=columns),
            found=found if place is None else {**found, field: place},
        )


def tidy(
    cells: pl.Series,
    unquote: Callable[[pl.Series], pl.Series] | None = None,
    has_controls: bool = True,
) -> pl.Series:
    """Trimmed, in Unicode's composed form, and free of no-break spaces. An empty cell is null.

    `has_controls=False` saves time where no cell can end in a tab or a line break.

    >>> tidy(pl.Series([" Air\\t", " ", "Ro\\u0301s"])).to_list()
    ['Air', None, 'Rós']
    """
    # Nearly every cell is tidy already, so quick tests pick out the few that the pattern must see.
    # A cell that sorts before "#" is empty, or starts with a control character, a space or a quote.
    cell = pl.first().str
    is_suspect = (pl.first() < "#") | (cell.len_chars() != cell.len_bytes())
    is_suspect |= cell.contains(r"[\x00-\x20]$") if has_controls else cell.ends_with(" ")
    suspects = cells.to_frame().select(is_suspect).to_series()
    are_untidy = cells.filter(suspects).str.contains(_UNTIDY)
    if not are_untidy.any():
        return cells
    places = suspects.arg_true().filter(are_untidy)
    odd = cells[places]
    clean = unquote(odd) if unquote else odd
    clean = clean.str.replace_all("\u00a0", " ", literal=True).str.normalize("NFC")
    clean = clean.str.strip_chars(_SPACES).replace("", None)
    return cells if clean.equals(odd) else cells.clone().scatter(places, clean)
