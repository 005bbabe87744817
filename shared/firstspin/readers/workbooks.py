"""Gives the sheets of an xlsx workbook as CSV text, so that they are read like any other table."""

import csv
import io
import warnings
from datetime import datetime, time
from typing import IO

from firstspin.errors import TooLargeError


def sheets_as_csv(file: IO[bytes], name: str, max_bytes: int) -> dict[str, bytes]:
    """Each visible sheet, by its title."""
    import openpyxl  # slow to load, and seldom needed

    sheets, room = {}, max_bytes
    with warnings.catch_warnings(action="ignore"):  # of styles and charts, which are not read
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
            sheet.reset_dimensions()  # programs state them wrongly
            rows = []
            for row in sheet.iter_rows(values_only=True):
                cells = [*map(_text, row)]
                # One shared text, or one cell far from the others, can stand for gigabytes.
                room -= sum(map(len, cells)) + 8 * len(cells) + 64
                if room < 0:
                    raise TooLargeError(
                        f"{name} expands past the limit of {max_bytes:,} bytes: save it as CSV."
                    )
                while cells and not cells[-1]:
                    cells.pop()
                rows.append(cells)
            width = max(map(len, rows[:60]), default=0)  # a row ends at its last filled cell
            text = io.StringIO()
            csv.writer(text).writerows(row and row + [""] * (width - len(row)) for row in rows)
            sheets[sheet.title] = text.getvalue().encode(errors="replace")
    return sheets


def _text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time.min:
        return str(value.date())  # a workbook cannot tell a day from its midnight
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value)
