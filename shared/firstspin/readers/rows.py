"""Turns the cells of a file into rows that the gateway accepts, or reasons to skip them."""

import re
import time
from collections.abc import Iterator
from functools import cached_property

import polars as pl

from firstspin.errors import InputError
from firstspin.names import NOBODY as PLACEHOLDERS
from firstspin.names import lead_artist
from firstspin.preferences import MAX_NAME_LENGTH, MAX_PLAYS, MAX_SECONDS_AHEAD
from firstspin.readers.cells import Table, tidy
from firstspin.readers.layouts import COLUMNS, MIN_MS_PLAYED
from firstspin.readers.numbers import LENGTH_UNITS, MISSING, milliseconds, numbers, whole_numbers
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
_SAYS_SKIPPED = r"(?i)^(s|t|true|y|yes|1|1\.0|x|ja|wahr|oui|vrai|s[iíì]|verdadero)$|^skip|_skip"
# The reasons why a row is a skip and not a play. `length` is in milliseconds.
SKIPS = {
    "under 30 s": pl.col("length") < MIN_MS_PLAYED,
    "skipped": pl.col("skipped").str.contains(_SAYS_SKIPPED) & pl.col("plays").is_null(),
}
NOBODY = "unknown artist"
_QUOTED = r"""(?:"((?:[^"\\]|\\.)+)"|'([^']+)')"""
# Where the first name is in a list of artists that was saved as text.
_FIRST_OF_LIST = (
    rf"^\[\s*{_QUOTED}\s*[,\]]",  # ["Air", "Muse"]
    rf"""^\[\{{.*?['"]name['"]: ?{_QUOTED}""",  # [{'name': 'Air'}, ...]
)
_FIRST_OF_BARE_LIST = (
    r'^\{(?:"([^"]+)"|([^",]+))(?:,.*)?\}$|^((?:[^;&]|& )+);\S'  # {Air,Muse} or Air;Muse
)
_MAY_BE_NOBODY = "(?i)[^ -~]|  |" + "|".join(name for name in PLACEHOLDERS if name.isascii())
_MAX_MS_PLAYED = 86_400_000


class Rows:
    """The rows of one file. `named_after` is whose they are if nothing in the file says."""

    def __init__(self, table: Table, named_after: str) -> None:
        source = table.source
        self.source, self.table = source, table
        order = source.options.date_order or table.layout.date_order
        self._times = Times(str(source), order, self._cells, table.unit)
        # The reasons to leave a row out that are no sign of a broken file.
        self.not_listens = {"no artist", "never played", "totals row", "repeated header", NOBODY}
        self.not_listens.update(SKIPS, table.layout.not_listens)
        names = (re.fullmatch(r"(?i)date#(.+)", heading) for heading in table.headings)
        self.named_owner = next((name[1] for name in names if name), None)  # as in Date#ann
        self.owner: str | None = None  # the user of every row, or None if each names its own
        if source.options.user is not None or "user" not in table.found:
            name = source.options.user or self.named_owner or named_after
            self.owner = tidy(pl.Series([name])).item() or None

    def frames(self) -> Iterator[pl.DataFrame]:
        """The fields as they were read, `line`, `is_vague`, and the `reason` to leave a row out."""
        plays_before = 0.0
        for cells in self._cells():
            times = self._times.parse(cells["time"])
            frame = cells.with_columns(
                *times,
                count=whole_numbers(cells["plays"], str(self.source)),
                score=numbers(cells["rating"]),
                length=self._lengths(cells, times["seconds"]),
            )
            reasons = self._reasons(cells, plays_before)
            if nobodies := _nobodies(cells["artist"]):
                reasons[NOBODY] = pl.col("artist").is_in(nobodies) & pl.col("artist_id").is_null()
            reasons |= SKIPS
            plays_before += float(frame["count"].sum())
            plays = pl.col("count").cast(pl.Int64, strict=False)
            if self.table.layout.is_playlist:
                plays = pl.lit(self.source.options.like_after + 1, pl.Int64)
            yield frame.select(
                *TEXTS,
                "line",
                "is_vague",
                time="seconds",
                plays=plays,
                rating=pl.when(pl.col("score").is_finite()).then("score"),
                ms_played=pl.col("length").clip(0, _MAX_MS_PLAYED).cast(pl.Int64),
                reason=_first_reason(frame, reasons),
            )

    def _lengths(self, cells: pl.DataFrame, starts: pl.Series) -> pl.Expr:
        lengths = [milliseconds(cells[each], each) for each in LENGTH_UNITS if cells[each].count()]
        if "ended_at" in self.table.found:
            elapsed = self._times.parse(cells["ended_at"])["seconds"] - starts
            lengths.append(elapsed.set(elapsed < 0, None) * 1000)
        return pl.coalesce(*lengths, pl.lit(None, pl.Float64))

    def _cells(self) -> Iterator[pl.DataFrame]:
        """The file's text, with a column for every field, and with day and time joined."""
        layout, found = self.table.layout, self.table.found
        are_lists = re.search(r"(?i)(artists|names|\(s\))$", self.table.columns.get("artist", ""))
        list_patterns = [*_FIRST_OF_LIST, *([_FIRST_OF_BARE_LIST] if are_lists else [])]
        for cells in self.table.frames():
            missing = {*COLUMNS, *layout.columns} - set(cells.columns)
            cells = cells.with_columns(pl.lit(None, pl.String).alias(field) for field in missing)
            cells = cells.with_columns(**layout.derived)
            when, artist = pl.col("time"), pl.col("artist")
            if "day" in found:
                is_clock = when.str.contains(r"^\d\d?:\d\d")
                when = pl.when(is_clock).then(pl.col("day") + " " + when).otherwise(when)
                when = when.fill_null(pl.col("day"))
            if "plays" in found:
                # Only `as_of` dates a total. Another date may mean a day's plays, which add up.
                when = pl.when(pl.col("plays").is_null()).then(when).otherwise("as_of")
            if layout.names_in:
                # An id that the list lacks still stands for one artist.
                known = artist.replace_strict(self._names, default=None, return_dtype=pl.String)
                cells = cells.with_columns(
                    artist=known, artist_id=pl.when(known.is_null()).then(artist)
                )
            if are_lists or cells["artist"].str.starts_with("[").any():
                firsts = (artist.str.extract(each, n) for each in list_patterns for n in (1, 2, 3))
                artist = pl.coalesce(*firsts, artist)
            if cells["artist_id"].count():
                artist = artist.fill_null(pl.col("artist_id"))
            yield cells.with_columns(time=when, artist=artist)

    @cached_property
    def _names(self) -> dict[str, str]:
        source = self.source.beside(self.table.layout.names_in or "")
        if source is None:
            raise InputError(f"{self.source} needs {self.table.layout.names_in} beside it.")
        names = named_columns([source], {"id": (), "name": ()}, ("id", "name"))
        return dict(names.drop_nulls().iter_rows())

    def _reasons(self, cells: pl.DataFrame, plays_before: float) -> dict[str, pl.Expr]:
        """Why a row is skipped. The first that applies is the one counted."""
        found, seconds, count = self.table.found, pl.col("seconds"), pl.col("count")
        has_time, has_plays = pl.col("time").is_not_null(), pl.col("plays").is_not_null()
        # Bytes are far cheaper to count than characters.
        long = [
            f
            for f in TEXTS
            if cells[f].count() and (cells[f].str.len_bytes() > MAX_NAME_LENGTH).any()
        ]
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
        if "plays" in found:
            reasons["never played"] = ~has_plays & ~has_time
        reasons |= {
            "name too long": longest > MAX_NAME_LENGTH,
            "unreadable time": has_time & seconds.is_null(),
            "time before 1970": seconds < 0,
            "time in the future": seconds > time.time() + MAX_SECONDS_AHEAD,
            "unreadable plays": has_plays & count.is_null(),
            "plays out of range": ~count.is_between(0, MAX_PLAYS),
        }
        if "rating" in found:
            is_given = ~pl.col("rating").str.contains(MISSING)
            reasons["unreadable rating"] = is_given & ~pl.col("score").is_finite().fill_null(False)
        for field in found.keys() & LENGTH_UNITS:
            is_given = ~pl.col(field).str.contains(MISSING)
            reasons["unreadable length"] = is_given & pl.col("length").is_null()
        return reasons


def _first_reason(frame: pl.DataFrame, reasons: dict[str, pl.Expr]) -> pl.Series:
    # Choosing among numbers, and then looking up the texts, is far quicker than choosing texts.
    numbered = (pl.when(each).then(pl.lit(n, pl.UInt8)) for n, each in enumerate(reasons.values()))
    which = frame.select(pl.coalesce(numbered)).to_series()
    if not which.count():
        return frame["fault"]
    return frame["fault"].fill_null(pl.Series(list(reasons)).gather(which))


def _nobodies(credits: pl.Series) -> list[str]:
    """The placeholders among artists' names. Python sees only the names that could be one."""
    names = credits.gather(credits.hash().arg_unique())  # twice as quick as `unique`
    suspects = names.filter(names.str.contains(_MAY_BE_NOBODY))
    return [name for name in suspects.to_list() if lead_artist(name) is None]
