"""Reads listening history from the files that it really comes in."""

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
