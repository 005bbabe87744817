"""Reads listening history from the files that it really comes in.

A path goes through these modules in turn:

1. `sources` finds the files in a folder, an archive or a workbook, and gives their bytes.
2. `recognition` finds each file's layout among `layouts`, with `inference` for a plain table.
3. `delimited`, `records` or `parquet` splits the file into cells of text.
4. `rows` turns the cells into times and numbers, or into a reason to leave the row out.
5. `history` gives each row its user and its number, and `twins` finds plays reported twice.
"""

from firstspin.readers.counting import playcounts
from firstspin.readers.history import History, Skipped, Summary, read, read_together
from firstspin.readers.options import ReadOptions
from firstspin.readers.rows import SCHEMA, SCHEMA_WITH_SKIPS
from firstspin.readers.tables import read_groups, read_table

__all__ = [
    "SCHEMA",
    "SCHEMA_WITH_SKIPS",
    "History",
    "ReadOptions",
    "Skipped",
    "Summary",
    "playcounts",
    "read",
    "read_groups",
    "read_table",
    "read_together",
]
