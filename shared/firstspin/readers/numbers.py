"""Counts and lengths, in the spellings that people and spreadsheets give them."""

import polars as pl

from firstspin.errors import InputError

MISSING = r"(?i)^(nan|n/?a|null|none|-|\\N)$"
CLOCK = r"^(?:(\d+):)?(\d+):(\d+(?:\.\d+)?)$"


def whole_numbers(texts: pl.Series, file: str) -> pl.Series:
    """Plays are whole, so 1,234 and 1.234 both have a thousands mark, unless 2.5 is beside them."""
    if texts.count() and texts.str.contains(r"^\d{1,3}[.,]000$").all():
        raise InputError(
            f"{file} has plays such as {texts.drop_nulls()[0]}, which may be ones or "
            "thousands: write them with digits only."
        )
    number = pl.lit(numbers(texts, ".,' "))
    return pl.select(pl.when(number % 1 == 0).then(number)).to_series()


def milliseconds(texts: pl.Series, are_seconds: bool) -> pl.Series:
    """
    >>> milliseconds(pl.Series(["3:05", "1:00:00", "2,5", "long"]), are_seconds=True).to_list()
    [185000.0, 3600000.0, 2500.0, None]
    """
    lengths = numbers(texts, "' ") * 1000 if are_seconds else numbers(texts, ".,' ")
    if lengths.null_count() > texts.null_count():
        hours, minutes, seconds = (
            texts.str.extract(CLOCK, n).cast(float, strict=False) for n in (1, 2, 3)
        )
        lengths = lengths.fill_null(((hours.fill_null(0) * 60 + minutes) * 60 + seconds) * 1000)
    return pl.select(pl.when(lengths.is_finite()).then(lengths)).to_series()


def numbers(texts: pl.Series, thousands_marks: str = "") -> pl.Series:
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
