"""Counts and lengths, in the spellings that people and spreadsheets give them."""

import polars as pl

from firstspin.errors import InputError

MISSING = r"(?i)^(nan|n/?a|null|none|-|\\N)$"
CLOCK = r"^(?:0 days )?(?:(\d+):)?(\d+):(\d+(?:\.\d+)?)$"  # pandas writes the days too
# Each field that says how long a track played -> the milliseconds in its unit.
LENGTH_UNITS = {
    "ms_played": 1,
    "seconds_played": 1_000,
    "minutes_played": 60_000,
    "hours_played": 3_600_000,
}
_WITH_UNITS = (
    r"(?i)^(?:PT)?(?:([\d.]+) ?h(?:ours?|rs?)? ?)?(?:([\d.]+) ?m(?:in(?:ute)?s?)? ?)?"
    r"(?:([\d.]+) ?s(?:ec(?:ond)?s?)?)?$"
)


def whole_numbers(texts: pl.Series, file: str) -> pl.Series:
    """Plays are whole, so 1,234 and 1.234 both have a thousands mark, unless 2.5 is beside them."""
    if texts.count() and texts.str.contains(r"^\d{1,3}[.,]000$").all():
        raise InputError(
            f"{file} has plays such as {texts.drop_nulls()[0]}, which may be ones or "
            "thousands: write them with digits only."
        )
    number = pl.lit(numbers(texts, ".,' "))
    return pl.select(pl.when(number % 1 == 0).then(number)).to_series()


def milliseconds(texts: pl.Series, field: str) -> pl.Series:
    """A bare number is in the unit of the field, and any other length names its own.

    >>> milliseconds(pl.Series(["3:05", "PT1H", "2,5", "3m 5s", "x"]), "seconds_played").to_list()
    [185000.0, 3600000.0, 2500.0, 185000.0, None]
    """
    lengths = numbers(texts, ".,' " if field == "ms_played" else "' ") * LENGTH_UNITS[field]
    for spelling in (CLOCK, _WITH_UNITS):
        if lengths.null_count() > texts.null_count():
            parts = (
                texts.str.extract_groups(spelling).struct.unnest().cast(pl.Float64, strict=False)
            )
            total = pl.sum_horizontal(pl.nth(n) * 60 ** (2 - n) for n in range(3)) * 1000
            is_read = pl.any_horizontal(pl.all().is_not_null())
            lengths = lengths.fill_null(parts.select(pl.when(is_read).then(total)).to_series())
    return pl.select(pl.when(lengths.is_finite()).then(lengths)).to_series()


def numbers(texts: pl.Series, thousands_marks: str = "") -> pl.Series:
    """Any of `thousands_marks` is taken for one, unless a value like 2.5 shows that it is not."""
    if not texts.count():
        return pl.repeat(None, len(texts), dtype=pl.Float64, eager=True)
    if texts.str.contains(r"[^0-9]").any():
        texts = texts.str.normalize("NFKC")
        marks = "".join(
            mark
            for mark in thousands_marks
            if not texts.str.contains(rf"[{mark}](\d\d?|\d{{4,}})$|^(0|\d{{4,}})[{mark}]").any()
        )
        if marks:
            is_grouped = texts.str.contains(rf"^\d{{1,3}}([{marks}]\d{{3}})+([.,]\d+)?$")
            texts = texts.str.replace_all(f"[{marks}]", "").zip_with(is_grouped, texts)
        texts = texts.str.replace(",", ".", literal=True)
    return texts.cast(pl.Float64, strict=False)
