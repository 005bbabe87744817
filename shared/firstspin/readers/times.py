"""Turns the ways that times are written into Unix seconds. A time with no zone is in UTC."""

import re
from collections.abc import Callable, Iterable
from datetime import date
from functools import cached_property, lru_cache

import polars as pl

from firstspin.errors import InputError
from firstspin.readers.options import DateOrder

DAY = 86_400
_EPOCH = date(1970, 1, 1)
_SERIAL_EPOCH = 25_569  # the same day, as a spreadsheet numbers it
# Croatian is left out, because its October is Polish and Czech for November.
_LANGUAGES = "en de fr es it pt nl sv da nb fi pl cs sk hu ro tr el ru uk bg".split()  # noqa: SIM905
_ISO = ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S")
_DAY_AND_CLOCK = (
    r"(?i)^(?<day>[^:]+?)(?:(?:T|,?\s+(?:at\s+)?)"
    r"(?<hour>[01]?[0-9]|2[0-3]):(?<minute>[0-5][0-9])(?::(?<second>[0-6][0-9](?:[.,][0-9]+)?))?"
    r"\s*(?:(?<half>[ap])\.?m\.?)?\s*(?:z|utc|gmt|uhr)?"
    r"\s*(?:(?<sign>[+-])(?<zone_hour>[01]?[0-9]):?(?<zone_minute>[0-5][0-9])?)?(?: utc)?)?$"
)
_COMPACT = r"^((?:19[7-9]|20[0-9])[0-9])([01][0-9])([0-3][0-9])"
_EITHER_ORDER = r"^\D*([0-9]{1,2})[/.-]([0-9]{1,2})[/.-](?:[0-9]{4}|[0-9]{2})\b"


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
        numbers = texts.cast(pl.Float64, strict=False)
        if texts.head(100).str.contains(r"^\d+,\d+$").any():  # a decimal comma
            numbers = texts.str.replace(",", ".").cast(pl.Float64, strict=False)
        times = pl.DataFrame({"seconds": numbers, "is_vague": False})
        if numbers.null_count() < len(numbers):
            times = self._from_numbers(texts, numbers)
        for spelling in (*_ISO, None):
            if times["seconds"].null_count() == texts.null_count():
                break
            parsed = _from_iso(texts, spelling) if spelling else self._from_words(texts)
            if times["seconds"].count():
                is_open = times["seconds"].is_null()
                parsed = pl.DataFrame([new.zip_with(is_open, times[new.name]) for new in parsed])
            times = parsed
        seconds = pl.col("seconds")
        return times.with_columns(pl.col("is_vague").fill_null(False) | (seconds == 0))

    def _from_numbers(self, texts: pl.Series, numbers: pl.Series) -> pl.DataFrame:
        if texts.drop_nulls().str.contains(r"^\d(\.\d{1,5})?E\+\d+$").all():
            raise InputError(
                f"{self._file} has times such as {texts.drop_nulls()[0]}, which a spreadsheet has "
                "rounded: use the file as it was exported."
            )
        if self._are_serials is None:  # placeholders count up from 1, so they start out of range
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

    @cached_property
    def _order(self) -> DateOrder:
        if self._given_order:
            return self._given_order
        first, second = (pl.col("time").str.extract(_EITHER_ORDER, n).cast(int) for n in (1, 2))
        signs = {
            "dmy": (first > 12) & (second <= 12),
            "mdy": (second > 12) & (first <= 12),
            # No country writes the month first with dots.
            "open": (first != second) & ~pl.col("time").str.contains(r"^\D*\d+\."),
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
