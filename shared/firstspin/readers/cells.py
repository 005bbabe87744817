"""What every kind of file is first turned into: frames of text, one column to a field."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from firstspin.readers.layouts import Layout

ROWS_IN_FRAME = 50_000
TOO_FEW, TOO_MANY = "too few columns", "too many columns"
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # as str.strip sees them
_ODD = r'^["\s]|^$|\s$|[\x00-\x1f\p{M}\u1100-\u11ff]'  # the last two may compose


@dataclass(frozen=True)
class Table:
    layout: Layout
    headings: Sequence[str]
    found: Mapping[str, int]  # field -> its place among the headings
    # Columns `line`, `fault` (why the row could not be split, or null), and the fields.
    frames: Callable[[], Iterator[pl.DataFrame]]
    unit: str = "line"  # what `line` counts

    @property
    def columns(self) -> dict[str, str]:
        return {field: self.headings[place] for field, place in self.found.items()}


def tidy(cells: pl.Series, unquote: Callable[[pl.Series], pl.Series] | None = None) -> pl.Series:
    """Trimmed, composed and free of NUL. An empty cell is null.

    >>> tidy(pl.Series([" Air\\0", " ", "Ro\\u0301s"])).to_list()
    ['Air', None, 'Rós']
    """
    # Nearly every cell is fine as it is, and one scan can tell.
    places = cells.str.contains(_ODD).arg_true()
    if places.is_empty():
        return cells
    odd = unquote(cells[places]) if unquote else cells[places]
    odd = odd.str.replace_all("\0", "", literal=True).str.normalize("NFC").str.strip_chars(_SPACES)
    return cells.clone().scatter(places, odd.replace("", None))
