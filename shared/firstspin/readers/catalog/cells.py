"""A catalogue's cells as lists, truths, durations and times. An unreadable cell becomes null."""

import re
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import polars as pl

from firstspin.errors import InputError
from firstspin.readers.options import ReadOptions
from firstspin.readers.times import Times

LONGEST_USUAL_SECONDS = 10_000  # if most durations are longer, they are not seconds
_TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso"], False),
}
# iTunes writes 1 or 4 for an explicit track, and 2 for its clean version.
ADVISORIES = _TRUTHS | {
    **dict.fromkeys(["explicit", "e", "4"], True),
    **dict.fromkeys(["clean", "cleaned", "notexplicit", "2"], False),
}
_CLOCK = r"^(?:(?<hours>\d+):)?(?<minutes>\d+):(?<seconds>[0-5]\d(?:\.\d+)?)$"
_THOUSANDS = r"^\d{1,3}([,.'’\s]\d{3})+$"
_EITHER_MARK = r"^[1-9][,.]\d{3}$"
_ZONE = re.compile(r":\d\d.*?(?:(?P<utc>z|utc|gmt)|(?P<hours>[+-]\d\d?):?(?P<minutes>\d\d)?.*)$")


def truths(cells: pl.Series, words: dict[str, bool] = _TRUTHS) -> pl.Series:
    return cells.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Boolean)


def lists(cells: pl.Series, at_commas: bool) -> pl.Series:
    """Split at | or ; and, if allowed, at commas in a column that uses neither."""
    # A program that saves a list into a cell leaves its brackets and quotes there.
    listed = cells.str.extract(r"^\[(.*)\]$").str.replace_all(r"""^["']|["']$""", "")
    at_commas = at_commas and not cells.str.contains("[|;]").any()
    cells = listed.str.replace_all(r"""["'],\s*["']""", "|").fill_null(cells).fill_null("")
    item = pl.element().str.strip_chars()
    items = cells.str.replace_all("," if at_commas else ";", "|").str.split("|")
    return items.list.eval(item.filter(item != "").unique(maintain_order=True))


def durations(path: Path, heading: str, cells: pl.Series) -> pl.Series:
    """In seconds, from a number or a clock such as 3:45.

    >>> durations(Path(), "Length", pl.Series(["3:45", "1:00:01", "225,5"])).to_list()
    [225.0, 3601.0, 225.5]
    >>> durations(Path(), "Duration (ms)", pl.Series(["225,000"])).to_list()
    [225.0]
    """
    unit, cells = heading.lower(), cells.str.normalize("NFKC")
    if re.search(r"(?<![a-z])ms\b|durationms|milli", unit):
        cells = cells.str.replace(r" ?ms$", "")
        plain = cells.str.replace_all(r"\D", "").zip_with(cells.str.contains(_THOUSANDS), cells)
        return _numbers(plain) / 1000
    clock = cells.str.extract_groups(_CLOCK).struct.unnest().cast(pl.Float64)
    seconds = _numbers(cells.str.replace(r" ?s$", "")) * (
        60 if re.search(r"\bmin(utes|s)?\b", unit) else 1
    )
    mangled = clock.filter(pl.col("hours") > 0, pl.col("seconds") == 0)
    if len(mangled) > 1 and len(mangled) == cells.count():
        raise InputError(
            f"{path} has durations such as {cells.drop_nulls()[0]}, where a spreadsheet may have "
            "taken minutes for hours: write them in seconds."
        )
    if (seconds > LONGEST_USUAL_SECONDS).sum() * 2 > seconds.count():
        raise InputError(
            f"{path} has durations such as {seconds.top_k(1).item():.0f}, which are too long for "
            f"seconds: if they are milliseconds, rename {heading!r} to duration_ms."
        )
    minutes = clock["hours"].fill_null(0) * 60 + clock["minutes"]
    return seconds.fill_null(minutes * 60 + clock["seconds"])


def _numbers(cells: pl.Series) -> pl.Series:
    """1.234 is read only if other cells show which mark is the decimal one."""
    cells = cells.str.replace_all("[ '’]", "")
    marks = cells.filter(~cells.str.contains(_EITHER_MARK)).str.extract(r"([,.])\d+$").drop_nulls()
    if marks.n_unique() == 1:
        cells = cells.str.replace_all("." if marks[0] == "," else ",", "", literal=True)
    else:
        cells = cells.str.replace(_EITHER_MARK, "")
    return cells.str.replace(",", ".").cast(pl.Float64, strict=False).fill_nan(None)


def show_times(path: Path, cells: pl.Series, options: ReadOptions) -> pl.Series:
    """In ISO 8601, by the clock that each was written in."""
    every_time = pl.DataFrame({"time": cells}).with_row_index("line", 1)
    seconds = Times(str(path), options.date_order, lambda: [every_time]).parse(cells)["seconds"]
    written = pl.DataFrame([cells, seconds]).drop_nulls().filter(pl.nth(1).is_between(0, 2**32))
    spelled = {text: _as_written(text, moment) for text, moment in written.iter_rows()}
    return cells.replace_strict(spelled, default=None, return_dtype=pl.String)


def _as_written(text: str, seconds: float) -> str:
    """
    >>> _as_written("1/1/1970 8:00 PM -06:00", 26 * 3600), _as_written("2 Jan 1970", 86_400)
    ('1970-01-01T20:00:00-06:00', '1970-01-02')
    """
    moment, zone = datetime.fromtimestamp(seconds, UTC), _ZONE.search(text.lower())
    if zone and zone["hours"]:
        minutes = int(zone["hours"][0] + (zone["minutes"] or "0"))
        offset = timedelta(hours=int(zone["hours"]), minutes=minutes)
        return moment.astimezone(timezone(offset)).isoformat()
    is_unix_time = re.fullmatch(r"1\d{9}(\d{3})*(\.\d+)?|[2-4]\d{9}", text)
    if zone or is_unix_time:
        return moment.isoformat().replace("+00:00", "Z")
    # A spreadsheet saves a day as its midnight.
    return moment.replace(tzinfo=None).isoformat().removesuffix("T00:00:00")
