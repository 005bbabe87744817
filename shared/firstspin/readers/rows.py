"""Turns the cells of a file into rows that the gateway accepts, or reasons to skip them."""

import re
import time
from collections.abc import Iterator
from functools import cached_property

import polars as pl

from firstspin.errors import InputError
from firstspin.preferences import MAX_NAME_LENGTH, MAX_PLAYS, MAX_SECONDS_AHEAD
from firstspin.readers.cells import Table, tidy
from firstspin.readers.layouts import COLUMNS
from firstspin.readers.sources import Source
from firstspin.readers.tables import named_columns
from firstspin.readers.times import Times

TEXTS = ("user", "artist", "artist_id", "track", "track_id", "id")
SCHEMA = pl.Schema(
    {
        **dict.fromkeys(TEXTS, pl.String),
        "time": pl.Float64,
        "plays": pl.Int64,
        "rating": pl.Float64,
        "row": pl.Int64,
    }
)
SCHEMA_WITH_SKIPS = pl.Schema([*SCHEMA.items(), ("ms_played", pl.Int64), ("skipped", pl.Boolean)])
MIN_MS_PLAYED = 30_000
SKIPS = {
    "under 30 s": pl.col("ms_played") < MIN_MS_PLAYED,
    "skipped": pl.col("skipped").str.contains(r"(?i)^(s|skip|skipped|t|true|y|yes|1)$"),
}
_MISSING = r"(?i)^(nan|n/?a|null|none|-|\\N)$"


class Rows:
    def __init__(self, source: Source, table: Table) -> None:
        self.source, self.table = source, table
        self._times = Times(str(source), source.options.date_order, self._cells, table.unit)
        self.not_listens = {"no artist", "totals row", "repeated header", *SKIPS}
        self.not_listens.update(table.layout.not_listens)

    @cached_property
    def named_owner(self) -> str | None:
        """The user in a heading such as Date#ann."""
        names = (re.fullmatch(r"(?i)date#(.+)", heading) for heading in self.table.headings)
        return next((name[1] for name in names if name), None)

    @cached_property
    def owner(self) -> str | None:
        """Whose the rows are, whatever they say."""
        if self.source.options.user is None and "user" in self.table.found:
            return None
        name = self.source.options.user or self.named_owner or self.source.owner
        return tidy(pl.Series([name])).item() or None

    def frames(self) -> Iterator[pl.DataFrame]:
        """The fields of SCHEMA as they were read, `line`, `is_vague`, and `reason` to skip."""
        plays_before = 0.0
        for cells in self._cells():
            times = self._times.parse(cells["time"])
            frame = cells.with_columns(
                *times,
                ms_played=pl.col("ms_played").cast(pl.Float64, strict=False),
                count=_whole_numbers(cells["plays"], self.source),
                score=pl.col("rating").str.replace(",", ".").cast(pl.Float64, strict=False),
            )
            reasons = self._reasons(cells, plays_before)
            plays_before += float(frame["count"].sum())
            # A number is far cheaper to choose than a text, and few rows ever need theirs.
            which = pl.coalesce(
                pl.when(applies).then(pl.lit(number, pl.UInt8))
                for number, applies in enumerate(reasons.values())
            )
            plays = pl.col("count").cast(pl.Int64, strict=False)
            if self.table.layout.is_playlist:
                plays = pl.lit(self.source.options.like_after + 1, pl.Int64)
            yield frame.select(
                *TEXTS,
                "line",
                "is_vague",
                pl.col("ms_played").clip(0).cast(pl.Int64, strict=False),
                time="seconds",
                plays=plays,
                rating=pl.when(pl.col("score").is_finite()).then("score"),
                reason=pl.col("fault").fill_null(pl.lit(pl.Series(list(reasons))).gather(which)),
            )

    def _cells(self) -> Iterator[pl.DataFrame]:
        """With every field there, and the time in one column."""
        layout, found = self.table.layout, self.table.found
        for cells in self.table.frames():
            missing = {*COLUMNS, *layout.columns} - set(cells.columns)
            cells = cells.with_columns(pl.lit(None, pl.String).alias(field) for field in missing)
            when, artist = pl.col("time"), pl.col("artist")
            if "day" in found:
                is_clock = when.str.contains(r"^\d\d?:\d\d")
                when = pl.when(is_clock).then(pl.col("day") + " " + when).otherwise(when)
                when = when.fill_null(pl.col("day"))
            if "plays" in found:
                # Any other date beside plays may be that of a day's count, and those add up.
                when = pl.when(pl.col("plays").is_null()).then(when).otherwise("as_of")
            if layout.names_in:
                # An id that the list lacks still stands for one artist.
                known = artist.replace_strict(self._names, default=None, return_dtype=pl.String)
                cells = cells.with_columns(
                    artist=known, artist_id=pl.when(known.is_null()).then(artist)
                )
            if cells["artist_id"].count():
                artist = artist.fill_null(pl.col("artist_id"))
            yield cells.with_columns(time=when, artist=artist)

    @cached_property
    def _names(self) -> dict[str, str]:
        source = self.source.beside(self.table.layout.names_in or "")
        if source is None:
            raise InputError(f"{self.source} needs {self.table.layout.names_in} beside it.")
        names = named_columns(source, {"id": (), "name": ()}, ("id", "name"))
        return dict(names.drop_nulls().iter_rows())

    def _reasons(self, cells: pl.DataFrame, plays_before: float) -> dict[str, pl.Expr]:
        """Why a row is skipped. The first that applies is the one counted."""
        found, seconds, count = self.table.found, pl.col("seconds"), pl.col("count")
        has_time, has_plays = pl.col("time").is_not_null(), pl.col("plays").is_not_null()
        # Bytes are far cheaper to count than characters.
        long = [f for f in TEXTS if (cells[f].str.len_bytes() > MAX_NAME_LENGTH).any()]
        longest = pl.max_horizontal(pl.lit(0), *(pl.col(field).str.len_chars() for field in long))
        reasons = {**self.table.layout.not_listens, "no artist": pl.col("artist").is_null()}
        if len(found) > 1:
            reasons["repeated header"] = pl.all_horizontal(
                pl.col(field) == heading for field, heading in [*self.table.columns.items()][:2]
            )
        if "plays" in found:
            is_sum = count == count.fill_null(0).cum_sum() - count + plays_before
            is_total = pl.col("artist").str.contains(r"(?i)^((grand )?totals?|sum):?$")
            reasons["totals row"] = is_sum & is_total
        if self.owner is None:
            reasons["no user"] = pl.col("user").is_null()
        needs_plays = has_plays | ~has_time if "plays" in found else has_plays
        reasons |= {
            "name too long": longest > MAX_NAME_LENGTH,
            "unreadable time": has_time & seconds.is_null(),
            "time before 1970": seconds < 0,
            "time in the future": seconds > time.time() + MAX_SECONDS_AHEAD,
            "unreadable plays": needs_plays & count.is_null(),
            "plays out of range": ~count.is_between(0, MAX_PLAYS),
        }
        if "rating" in found:
            is_given = ~pl.col("rating").str.contains(_MISSING)
            reasons["unreadable rating"] = is_given & ~pl.col("score").is_finite().fill_null(False)
        return reasons | SKIPS


def _whole_numbers(texts: pl.Series, source: Source) -> pl.Series:
    """Plays are whole, so 1,234 and 1.234 both have a thousands mark, unless 2.5 is beside them."""
    if not texts.count():
        return texts.cast(pl.Float64)
    if texts.str.contains(r"[^0-9]").any():
        if texts.str.contains(r"^\d{1,3}[.,]000$").all():
            raise InputError(
                f"{source} has plays such as {texts.drop_nulls()[0]}, which may be ones or "
                "thousands: write them with digits only."
            )
        texts = texts.str.normalize("NFKC")
        marks = "".join(
            mark
            for mark in ".,' "
            if not texts.str.contains(rf"[{mark}](\d\d?|\d{{4,}})$|^(0|\d{{4,}})[{mark}]").any()
        )
        if marks:
            is_grouped = texts.str.contains(rf"^\d{{1,3}}([{marks}]\d{{3}})+([.,]0+)?$")
            texts = texts.str.replace_all(f"[{marks}]", "").zip_with(is_grouped, texts)
        texts = texts.str.replace(",", ".", literal=True)
    number = pl.lit(texts.cast(pl.Float64, strict=False))
    return pl.select(pl.when(number % 1 == 0).then(number)).to_series()
