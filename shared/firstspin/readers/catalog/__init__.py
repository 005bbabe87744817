"""Reads what an operator knows of artists and tracks, from a table or from a music folder."""

from pathlib import Path

import polars as pl

from firstspin.readers.catalog.folder import read_music_folder
from firstspin.readers.catalog.rows import CatalogRows
from firstspin.readers.catalog.table import read_catalog_table
from firstspin.readers.options import DEFAULTS, ReadOptions

__all__ = ["CatalogRows", "read_catalog", "read_catalog_table", "read_music_folder"]


def read_catalog(path: Path | str, options: ReadOptions = DEFAULTS) -> pl.DataFrame:
    """A table's rows, with the columns of `rows.SCHEMA`. One bad cell refuses the whole file."""
    return read_catalog_table(Path(path), options).rows
