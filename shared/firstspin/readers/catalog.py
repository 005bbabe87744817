"""What an operator knows of artists: where they are from, their tags, tracks and shows."""

from pathlib import Path

import polars as pl

from firstspin.errors import InputError, TooLargeError
from firstspin.preferences import MAX_NAME_LENGTH
from firstspin.readers.layouts import COLUMNS
from firstspin.readers.options import DEFAULTS, ReadOptions
from firstspin.readers.tables import read_table
from firstspin.readers.times import Times

MAX_TAGS = 100  # in one row
_HEADINGS = {
    "artist": (*COLUMNS["artist"], "name"),
    "artist_id": (),
    "city": ("artist_city", "home_city", "hometown", "town", "origin", "location"),
    "tags": ("tag", "genres", "genre"),
    "playable": ("is_playable", "available", "streamable"),
    "track": COLUMNS["track"],
    "show_time": ("show_date", "show_at", "starts_at", "event_time", "event_date", "date"),
    "venue": ("show_venue", "venue_name"),
    "show_city": ("venue_city", "event_city"),
}
_TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}


def read_catalog(path: Path | str, options: ReadOptions = DEFAULTS) -> pl.DataFrame:
    """Columns artist, artist_id, city, tags, playable, track, show_time, venue and show_city.

    An artist may have several rows. `tags` is a list, perhaps empty; `show_time` is in Unix
    seconds; any other cell but the artist's may be null. One bad cell refuses the whole file.
    """
    if {".json", ".jsonl", ".ndjson", ".parquet"} & set(Path(str(path).lower()).suffixes):
        # `read_table` gives text cells, so a list of tags in such a file would be lost.
        raise InputError(f"{path} must be saved as CSV or TSV to be a catalogue.")
    rows = read_table(path, _HEADINGS, ["artist"], options)
    rows = rows.filter(pl.any_horizontal(pl.all().is_not_null()))
    if rows.is_empty():
        raise InputError(f"{path} lists no artists.")
    rows = rows.with_columns(pl.col("artist").fill_null(pl.col("artist_id")))
    if len(nameless := rows.filter(pl.col("artist").is_null())):
        cell = next(filter(None, nameless.row(0)))
        raise InputError(f"{path} has a row with {cell[:80]!r} but no artist.")

    read = rows.with_columns(
        _tags(rows["tags"]),
        pl.col("playable").str.to_lowercase().replace_strict(_TRUTHS, default=None),
        show_time=_seconds(path, rows["show_time"], options),
    )
    for column, meaning in (("playable", "yes or no"), ("show_time", "a time")):
        for artist, cell in (
            rows.filter(read[column].is_null())["artist", column].drop_nulls().rows()
        ):
            raise InputError(
                f"{path} gives {artist[:80]!r} the {column} {cell[:80]!r}, which is not {meaning}."
            )
    _refuse_excess(path, read)
    return read


def _tags(cells: pl.Series) -> pl.Series:
    """Split at | or ; and, in a file that uses neither, at commas."""
    # A program that saves a list into a cell leaves its brackets and quotes there.
    listed = cells.str.extract(r"^\[(.*)\]$").str.replace_all(r"""^["']|["']$""", "")
    cells = listed.str.replace_all(r"""["'],\s*["']""", "|").fill_null(cells).fill_null("")
    separators = "[|;]" if cells.str.contains("[|;]").any() else ","
    tag = pl.element().str.strip_chars()
    tags = cells.str.replace_all(separators, "|").str.split("|")
    return tags.list.eval(tag.filter(tag != "").unique(maintain_order=True))


def _seconds(path: Path | str, texts: pl.Series, options: ReadOptions) -> pl.Series:
    every_time = pl.DataFrame({"time": texts}).with_row_index("line", 1)
    return Times(str(path), options.date_order, lambda: [every_time]).parse(texts)["seconds"]


def _refuse_excess(path: Path | str, catalog: pl.DataFrame) -> None:
    longest = pl.max_horizontal(
        pl.col(pl.String).str.len_chars(),
        pl.col("tags").list.eval(pl.element().str.len_chars()).list.max(),
    )
    for excess, is_excess in (
        (f"a name of over {MAX_NAME_LENGTH:,} characters", longest > MAX_NAME_LENGTH),
        (f"over {MAX_TAGS} tags", pl.col("tags").list.len() > MAX_TAGS),
    ):
        for artist in catalog.filter(is_excess)["artist"]:
            raise TooLargeError(f"{path} has {excess} in the row of {artist[:80]!r}.")
