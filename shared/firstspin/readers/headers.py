"""Works out the separator, the header and the layout of CSV and TSV text from its first lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from statistics import mode

from firstspin.readers.cells import SAMPLE_ROWS, Table
from firstspin.readers.delimited import Dialect, Grid
from firstspin.readers.layouts import Layout, key
from firstspin.readers.sources import HEAD_BYTES, InputFile

SEPARATORS = "\t,;|"
HEADER_WITHIN = 60  # lines
_ARTIST_HEADING = (
    r"(?i)(?<!unknown )(?<!the )"
    r"\b(artist[ae]?|grupo|groupe|künstler|interpret|wykonawca|исполнитель)\b"
)
_FIGURE = r"[\d.,]+|.*\d:\d\d.*|\d+\W\w+\W\d+"  # a number, a time or a date
Rows = list[list[str]]


def delimited_table(source: InputFile, head: bytes, layouts: Sequence[Layout]) -> Table | None:
    lines = [line.decode(errors="replace") for line in head.splitlines()[:SAMPLE_ROWS]]
    if len(head) >= HEAD_BYTES - 3 and len(lines) > 1:
        lines.pop()  # it may be cut short
    text = "\n".join(lines)
    samples = {
        dialect: dialect.rows(lines)
        for separator in SEPARATORS
        if lines and (separator in text or separator == "\t")
        for dialect in [Dialect(separator, separator != "\t" or _quotes_plain_text(lines))]
    }
    count, with_header = max(
        _headers(source, samples, layouts), key=itemgetter(0), default=(0, None)
    )
    # A line with only one known heading may be a row, of an artist called Band for example.
    return with_header if count > 1 else next(_headerless(source, samples, layouts), with_header)


def _quotes_plain_text(lines: list[str]) -> bool:
    """Whether the program that wrote a tab-separated file quotes every text."""
    return sum(bool(re.search(r'(^|\t)"[^"]*"(\t|$)', line)) for line in lines) > len(lines) / 2


def _headers(
    source: InputFile, samples: dict[Dialect, Rows], layouts: Sequence[Layout]
) -> Iterator[tuple[int, Table]]:
    """Each line that could be the header, with how many known headings it has."""
    layouts = [layout for layout in layouts if layout.columns]
    known = {key(a) for layout in layouts for aliases in layout.columns.values() for a in aliases}
    known = {heading for heading in known if heading and not heading.isdecimal()}
    for dialect, rows in samples.items():
        for number, row in enumerate(rows[:HEADER_WITHIN], 1):
            count = len(known.intersection(map(key, row)))
            if count and (layout := next((each for each in layouts if each.fits(row)), None)):
                # Some programs end each row with a separator, but not the header.
                below = [cells for cells in rows[number:] if any(cells)] or [row]
                is_padded = all(len(cells) > len(row) and not cells[-1] for cells in below)
                width = mode(map(len, below)) if is_padded else len(row)
                grid = Grid(dialect, number + 1, width, layout.find(row))
                yield count, _table(source, layout, row, grid, rows)


def _table(source: InputFile, layout: Layout, headings: list[str], grid: Grid, rows: Rows) -> Table:
    sample = [row for row in rows[grid.first_line - 1 :] if row != headings]
    return Table(
        source,
        layout,
        headings,
        grid.places,
        sample,
        lambda table: replace(grid, places=table.found).frames(source),
    )


def _headerless(
    source: InputFile, samples: dict[Dialect, Rows], layouts: Sequence[Layout]
) -> Iterator[Table]:
    """The layouts that most of the rows have the shape of."""
    for layout in (layout for layout in layouts if layout.positions):
        tables = []
        for dialect, rows in samples.items():
            filled = [row for row in rows if sum(map(bool, row)) > 1]
            shaped = [row for row in filled if _has_shape(row, layout)]
            if shaped and len(shaped) * 2 >= len(filled) and not _is_header(filled[0], layout):
                places = {f: place for place, f in enumerate(layout.positions) if f[0] != "-"}
                grid = Grid(dialect, rows.index(filled[0]) + 1, mode(map(len, shaped)), places)
                headings = [f"column {place + 1}" for place in range(grid.width)]
                if "artist" in places and not layout.shapes and _starts_with_header(filled, places):
                    headings = (filled[0] + headings[len(filled[0]) :])[: grid.width]
                    grid = replace(grid, first_line=grid.first_line + 1)
                tables.append((len(shaped), _table(source, layout, headings, grid, rows)))
        if tables:
            yield max(tables, key=itemgetter(0))[1]


def _starts_with_header(rows: Rows, places: dict[str, int]) -> bool:
    """Whether the first row is a header in some language, when columns were given by number."""
    names = {places.get(field) for field in ("user", "artist", "track")}
    for place, (first, *others) in enumerate(zip(*rows, strict=False)):
        if place == places["artist"] and re.search(_ARTIST_HEADING, first):
            return True
        are_figures = any(others) and all(re.fullmatch(_FIGURE, cell) for cell in others if cell)
        if are_figures and place not in names and re.fullmatch(r"\D+", first):
            return True
    return False


def _shapes_met(row: list[str], layout: Layout) -> list[bool]:
    return [
        bool(re.fullmatch(layout.shapes[field], cell))
        for field, cell in zip(layout.positions, row, strict=False)
        if field in layout.shapes
    ]


def _has_shape(row: list[str], layout: Layout) -> bool:
    return len(row) >= len(layout.positions) and all(_shapes_met(row, layout))


def _is_header(row: list[str], layout: Layout) -> bool:
    """Whether the row looks like unknown headings, under which the columns could be anything."""
    is_full = sum(map(bool, row)) >= len(layout.positions)
    return is_full and bool(layout.shapes) and not any(_shapes_met(row, layout))
