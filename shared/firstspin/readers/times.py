"""Turns the ways that times are written into Unix seconds. A time with no zone is in UTC."""

import re
from collections.abc import Callable, Iterable
from datetime import date
from functools import cached_property, lru_cache, partial

import polars as pl

from firstspin.errors import InputError
from firstspin.readers.options import DateOrder

DAY = 86_400
_EPOCH = date(1970, 1, 1)
_SERIAL_EPOCH = 25_569  # the same day, as a spreadsheet numbers it
# Croatian is left out, because its October is Polish and Czech for November.
_LANGUAGES = (  # noqa: SIM905
    "en de fr es it pt nl sv da nb fi pl cs sk hu ro tr el ru uk bg ca et is lt lv sl"
).split()
_ISO = ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S")
_DAY_AND_CLOCK = (
    r"(?i)^(?<day>[^:]+?)(?:(?:T|,?\s+(?:at\s+)?)"
    r"(?<hour>[01]?[0-9]|2[0-3]):(?<minute>[0-5][0-9])(?::(?<second>[0-6][0-9](?:[.,][0-9]+)?))?"
    r"\s*(?:(?<half>[ap])\.?m\.?)?\s*(?:z|utc|gmt|uhr)?"
    r"\s*(?:(?<sign>[+-])(?<zone_hour>[01]?[0-9]):?(?<zone_minute>[0-5][0-9])?)?(?: utc)?)?$"
)
_COMPACT = r"^((?:19[7-9]|20[0-9])[0-9])([01][0-9])([0-3][0-9])"
_ZONES = {  # in hours; names that mean several zones, such as CST and IST, are left out
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "MEZ": 1,
    "MESZ": 2,
    "EST": -5,
    "EDT": -4,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
}
# Rarer spellings, each with how to rewrite it so that _DAY_AND_CLOCK matches.
_REWRITES = {
    r"\s*(\([\pL ]+\)|\[[\w/]+\])$": "",  # a zone's name, after its offset
    r"^(\pL.* \d\d?) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})$": "$1 $3 $2",  # the year comes last
    r"^(\d\d?:\d\d(?::\d\d)?),? (.*\d{4})$": "$2 $1",  # the clock comes first
    r"(\d{4}.*[ _]\d\d?)[.-](\d\d)[.-](\d\d)$": "$1:$2:$3",  # 12.05.30
    r"(\d{4}.*[ _]\d\d?)[.h](\d\d)$": "$1:$2",  # 12.05 and 12h05
    r"_(\d\d:)": " $1",
    r"([ap])\.\sm\.$": "${1}m",
    **{rf"\b{name}$": f"{hours:+03}" for name, hours in _ZONES.items()},
}
_EITHER_ORDER = r"^(?:[0-9:]{4,8},? )?\D*([0-9]{1,2})[/.-]([0-9]{1,2})[/.-](?:[0-9]{4}|[0-9]{2})\b"
_Way = Callable[[pl.Series], pl.DataFrame]


class Times:
    """Reads one file's times. Some spellings can only be settled by the file as a whole."""

    def __init__(
        self,
        file: str,
        order: DateOrder | None,
        every_time: Callable[[], Iterable[pl.DataFrame]],  # columns `line` and `time`
        unit: str = "row",  # what `line` counts
    ) -> None:
        self._file, self._given_order, self._every_time, self._unit = file, order, every_time, unit
        self._are_serials: bool | None = None

    def parse(self, texts: pl.Series) -> pl.DataFrame:
        """Columns `seconds`, null if unreadable, and `is_vague`.

        A vague time is a whole day or a placeholder, which several real listens may share.
        """
        # Each way is tried on what the others could not read. Most files need only the first.
        ways: list[_Way] = [partial(_from_iso, spelling=spelling) for spelling in _ISO]
        is_iso = texts.head(1).str.contains(r"^\d{4}-").any()
        ways.insert(len(ways) if is_iso else 0, self._from_numbers)
        times = _unread(texts)
        for way in (*ways, self._from_words, self._from_rare_words):
            if times["seconds"].null_count() == texts.null_count():
                break
            if times["seconds"].count():
                is_open = times["seconds"].is_null()
                more = way(texts.set(~is_open, None))
                times = pl.DataFrame([new.zip_with(is_open, times[new.name]) for new in more])
            else:
                times = way(texts)
        return times.with_columns(pl.col("is_vague").fill_null(False) | (pl.col("seconds") == 0))

    def _from_numbers(self, texts: pl.Series) -> pl.DataFrame:
        has_commas = texts.head(100).str.contains(r"^\d+,\d+$").any()
        numbers = (texts.str.replace(",", ".") if has_commas else texts).cast(float, strict=False)
        if not numbers.count():
            return _unread(texts)
        if texts.drop_nulls().str.contains(r"^\d(\.\d{1,5})?E\+\d+$").all():
            raise InputError(
                f"{self._file} has times such as {texts.drop_nulls()[0]}, which a spreadsheet has "
                "rounded: use the file as it was exported."
            )
        # A spreadsheet counts days. Placeholders that count up from 1 reach the same numbers
        # later on, so the first block decides for the whole file.
        if self._are_serials is None:
            self._are_serials = bool(numbers.is_between(30_000, 60_000).all())
        number = pl.lit(numbers)
        if self._are_serials:
            seconds = ((number - _SERIAL_EPOCH) * DAY).round()
            return pl.select(seconds=seconds, is_vague=seconds % DAY == 0)
        # Milli-, micro- and nanoseconds differ by more than any two real times do.
        scale = 1000.0 ** pl.sum_horizontal(number >= bound for bound in (1e11, 1e14, 1e17))
        is_date = number.is_between(1970e4, 2100e4) | number.is_between(1970e10, 2100e10)
        seconds = pl.when(number.is_finite() & ~is_date).then(number / scale)
        return pl.select(seconds=seconds, is_vague=False)

    def _from_words(self, texts: pl.Series) -> pl.DataFrame:
        texts = texts.str.replace(_COMPACT + r"T?(\d\d)(\d\d)(\d\d)", "$1-$2-$3 $4:$5:$6")
        texts = texts.str.replace(_COMPACT + "$", "$1-$2-$3")
        parts = texts.str.extract_groups(_DAY_AND_CLOCK).struct.unnest()
        order = self._order if texts.str.contains(_EITHER_ORDER).any() else "dmy"
        days = {text: _days(text, order) for text in parts["day"].drop_nulls().unique()}

        def number(name: str) -> pl.Expr:
            return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

        half = pl.col("half").str.to_lowercase()
        hour = (number("hour") % 12 + 12 * (half == "p")).fill_null(number("hour"))
        zone = number("zone_hour") * 60 + number("zone_minute")
        minutes = hour * 60 + number("minute") - pl.when(sign="-").then(-zone).otherwise(zone)
        day = pl.lit(pl.Series([days.get(text) for text in parts["day"]], dtype=pl.Float64))
        return parts.select(
            seconds=day * DAY + minutes * 60 + number("second"),
            is_vague=pl.col("hour").is_null() | ((day < 365) & pl.col("second").is_null()),
        )

    def _from_rare_words(self, texts: pl.Series) -> pl.DataFrame:
        for pattern, replacement in _REWRITES.items():
            texts = texts.str.replace(pattern, replacement)
        return self._from_words(texts)

    @cached_property
    def _order(self) -> DateOrder:
        if self._given_order:
            return self._given_order
        first, second = (pl.col("time").str.extract(_EITHER_ORDER, n).cast(int) for n in (1, 2))
        signs = {
            "dmy": (first > 12) & (second <= 12),
            "mdy": (second > 12) & (first <= 12),
            # No country writes the month first with dots.
            "open": (first != second) & ~pl.col("time").str.contains(r"^([\d:]+,? )?\D*\d+\."),
        }
        examples: dict[str, str] = {}
        for frame in self._every_time():
            for name, sign in signs.items():
                for line, text in frame.filter(sign).head(1).select("line", "time").iter_rows():
                    examples.setdefault(name, f"{text!r} ({self._unit} {line})")
        if "dmy" in examples and "mdy" in examples:
            cause = f"has both {examples['dmy']} and {examples['mdy']}"
        elif examples.keys() == {"open"}:
            cause = f"has dates such as {examples['open']}, where day and month are ambiguous"
        else:
            return "mdy" if "mdy" in examples else "dmy"
        raise InputError(f"{self._file} {cause}: pass --date-order dmy or --date-order mdy.")


def _unread(texts: pl.Series) -> pl.DataFrame:
    return pl.select(seconds=pl.repeat(None, len(texts), dtype=pl.Float64), is_vague=False)


def _from_iso(texts: pl.Series, spelling: str) -> pl.DataFrame:
    """The commonest spellings, many times faster than the general way."""
    moments = texts.str.to_datetime(spelling, time_unit="ms", strict=False, cache=False)
    seconds = moments.dt.epoch("ms") / 1e3
    # polars reads a year of two digits as it stands, which would make 05-03-24 the year 5.
    return pl.select(seconds=pl.when(seconds > -1e10).then(seconds), is_vague=False)


@lru_cache(maxsize=1 << 14)
def _days(text: str, order: DateOrder) -> int | None:
    """Days since 1970.

    >>> {_days(text, "mdy") for text in ["1970-02-03", "Tue, 3 Feb 1970", "February 3rd, 1970"]}
    {33}
    """
    numbers = re.findall(r"\d+", text)
    if len(numbers) == 2:
        # The last word that is a month, because Tuesday is "mar." in several languages.
        months = filter(None, map(_month, reversed(re.findall(r"[^\W\d_]{3,}", text.lower()))))
        numbers.insert(1, str(next(months, 0)))
    elif order == "mdy" and len(numbers) == 3 and len(numbers[0]) != 4:
        numbers[:2] = numbers[1], numbers[0]
    try:
        year, month, day = numbers if numbers and len(numbers[0]) == 4 else numbers[::-1]
        full_year = 1970 + (int(year) - 70) % 100 if len(year) == 2 else int(year)
        return (date(full_year, int(month), int(day)) - _EPOCH).days
    except (ValueError, OverflowError):
        return None


@lru_cache(maxsize=1 << 10)
def _month(word: str) -> int | None:
    """
    >>> [_month(word) for word in ["sept", "mär", "juil", "dic", "марта", "uhr"]]
    [9, 3, 7, 12, 3, None]
    """
    from babel.dates import get_month_names  # slow to load, and seldom needed

    for language in _LANGUAGES:
        months = {
            number
            for width in ("wide", "abbreviated")
            for context in ("format", "stand-alone")
            for number, name in get_month_names(width, context, language).items()
            if name.lower().startswith(word)
        }
        if len(months) == 1:
            return int(months.pop())
    return 3 if word == "mrz" else None  # as Windows shortens März
