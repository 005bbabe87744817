"""A catalogue kept as a table, with a row for each artist, track or show."""

import re
from pathlib import Path

import polars as pl

from firstspin.catalog.entries import MAX_OTHER_NAMES, MAX_SECONDS, MAX_URI_LENGTH
from firstspin.errors import InputError, TooLargeError
from firstspin.names import artist_key, guests, lead_artist
from firstspin.preferences import MAX_NAME_LENGTH
from firstspin.readers.catalog.cells import ADVISORIES, durations, lists, show_times, truths
from firstspin.readers.catalog.columns import OF_A_TRACK, Columns
from firstspin.readers.catalog.rows import SCHEMA, CatalogRows
from firstspin.readers.options import DEFAULTS, ReadOptions

MAX_TAGS = 100  # in one row
_NO_DURATION = ["NaN", "nan", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "-"]
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)  # a spreadsheet's last row
_MEANINGS = {
    **dict.fromkeys(["playable", "track_playable", "explicit"], "yes or no"),
    "duration": "seconds or a length such as 3:45",
    "show_time": "a time",
}


def read_catalog_table(path: Path, options: ReadOptions = DEFAULTS) -> CatalogRows:
    """One bad cell refuses the whole file."""
    if {".json", ".jsonl", ".ndjson", ".parquet"} & set(Path(str(path).lower()).suffixes):
        # Cells are read as text, so a list of tags in such a file would be lost.
        raise InputError(f"{path} must be saved as CSV or TSV to be a catalogue.")
    columns = Columns(path, options)
    cells = _filled_in(path, columns.cells())
    seconds = durations(path, columns.heading("duration"), cells["duration"])
    rows = cells.with_columns(
        lists(cells["tags"], at_commas=True),
        *(lists(cells[names], at_commas=False) for names in ("aliases", "featured")),
        *(truths(cells[field]) for field in ("playable", "track_playable")),
        truths(cells["explicit"], ADVISORIES),
        duration=pl.when(seconds.is_between(0, MAX_SECONDS)).then(seconds),
        show_time=show_times(path, cells["show_time"], options),
    )
    for field, meaning in _MEANINGS.items():
        for artist, cell in (
            cells.filter(rows[field].is_null())["artist", field].drop_nulls().rows()
        ):
            raise InputError(
                f"{path} gives {artist[:80]!r} the {field} {cell[:80]!r}, which is not {meaning}."
            )
    _refuse_excess(path, rows)
    rows = _with_tracks_playable(_with_guests(rows), any(field in columns for field in OF_A_TRACK))
    nobodies = [name for name in rows["artist"].unique() if lead_artist(name) is None]
    is_nobody = pl.col("artist").is_in(nobodies) & pl.col("artist_id").is_null()
    skipped = rows.filter(is_nobody)["artist"].to_list()
    return CatalogRows(
        rows.filter(~is_nobody).select(SCHEMA.names()),
        columns.ignored(),
        {"naming no real artist": skipped} if skipped else {},
    )


def _filled_in(path: Path, cells: pl.DataFrame) -> pl.DataFrame:
    """An id stands in for a missing name, and a show's day joins its time."""
    cells = cells.with_columns(pl.col("duration").replace(_NO_DURATION, None))
    cells = cells.filter(pl.any_horizontal(pl.all().is_not_null()))
    if cells.is_empty():
        raise InputError(f"{path} lists no artists.")
    last = cells.row(-1, named=True)
    if last["duration"] and not last["track"] and _TOTAL.fullmatch(last["artist"] or ""):
        cells = cells.head(-1)
    day, time = pl.col("show_day"), pl.col("show_time")
    is_clock = time.str.contains(r"^\d\d?:\d\d")
    cells = cells.with_columns(
        pl.coalesce("artist", "artist_id"),
        pl.coalesce("track", "track_id"),
        show_time=pl.coalesce(
            pl.when(is_clock).then(day.str.replace(r"[ T]00:00(:00)?$", "") + " " + time), time, day
        ),
    )
    for row in cells.filter(pl.col("artist").is_null()).head(1).rows():
        raise InputError(f"{path} has a row with {next(filter(None, row))[:80]!r} but no artist.")
    return cells


def _with_guests(rows: pl.DataFrame) -> pl.DataFrame:
    """A track by "A feat. B" is A's if the table lists A too. Any other name stays whole."""
    names = rows["artist"].unique().to_list()
    listed = set(map(artist_key, names))
    credits = pl.DataFrame(
        [
            (name, lead, others)
            for name in names
            if (others := guests(name)) and (lead := lead_artist(name))
            if artist_key(lead) in listed
        ],
        schema={"artist": pl.String, "lead": pl.String, "guests": pl.List(pl.String)},
        orient="row",
    )
    is_credit = pl.all_horizontal(
        pl.col("lead", "track").is_not_null(), pl.col("artist_id").is_null()
    )
    featured = pl.concat_list("guests", "featured").list.unique(maintain_order=True)
    return rows.join(credits, "artist", how="left", maintain_order="left").with_columns(
        artist=pl.when(is_credit).then("lead").otherwise("artist"),
        featured=pl.when(is_credit).then(featured).otherwise("featured"),
    )


def _with_tracks_playable(rows: pl.DataFrame, describes_tracks: bool) -> pl.DataFrame:
    """`playable` beside a track is the track's own, unless the table only names artists' tracks
    and says the same in each of an artist's rows."""
    playable, has_track = pl.col("playable"), pl.col("track").is_not_null()
    differs = playable.drop_nulls().n_unique().over("artist", "artist_id") > 1
    is_own = has_track & (differs | describes_tracks)
    return rows.with_columns(
        playable=pl.when(~is_own).then(playable),
        track_playable=pl.coalesce(
            "track_playable", pl.when(is_own | (has_track & playable)).then(playable)
        ),
    )


def _refuse_excess(path: Path, rows: pl.DataFrame) -> None:
    longest = pl.max_horizontal(
        pl.col(pl.String).exclude("uri").str.len_chars(),
        pl.col("tags", "aliases", "featured").list.eval(pl.element().str.len_chars()).list.max(),
    )
    most_names = pl.max_horizontal(pl.col("aliases", "featured").list.len())
    for excess, is_excess in (
        (f"a name of over {MAX_NAME_LENGTH:,} characters", longest > MAX_NAME_LENGTH),
        (
            f"a URI of over {MAX_URI_LENGTH:,} characters",
            pl.col("uri").str.len_chars() > MAX_URI_LENGTH,
        ),
        (f"over {MAX_TAGS} tags", pl.col("tags").list.len() > MAX_TAGS),
        (f"over {MAX_OTHER_NAMES} aliases or guests", most_names > MAX_OTHER_NAMES),
    ):
        for artist in rows.filter(is_excess)["artist"]:
            raise TooLargeError(f"{path} has {excess} in the row of {artist[:80]!r}.")
