"""Listens and totals as they are reported, over HTTP or on a topic."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from operator import attrgetter
from typing import Annotated, Any

from msgspec import Meta, Struct

from firstspin.errors import InputError
from firstspin.preferences import MAX_PLAYS, MAX_SECONDS_AHEAD

# Producers write the band 311, and numeric ids, as JSON numbers. They are read as text.
Text = str | int
Time = Annotated[float | str, Meta(description="Unix seconds or ISO 8601; UTC if it has no zone.")]


class Listen(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """One play of an artist by a user."""

    user: Text
    artist: Text
    artist_id: Text | None = None
    track: Text | None = None
    track_id: Text | None = None
    listened_at: Time | None = None
    id: Text | None = None


class Total(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """How often a user had played an artist at `as_of`, which defaults to the time of import."""

    user: Text
    artist: Text
    plays: Annotated[int, Meta(ge=0, le=MAX_PLAYS)]
    artist_id: Text | None = None
    as_of: Time | None = None
    id: Text | None = None


def unix_seconds(time: float | str) -> float:
    """
    >>> unix_seconds("2024-03-05T14:00:00+02:00"), unix_seconds("2024-03-05 12:00")
    (1709640000.0, 1709640000.0)
    """
    if not isinstance(time, str):
        return time
    if time.isdecimal() and len(time) > len("20240305"):
        return float(time)
    try:
        moment = datetime.fromisoformat(time)
    except ValueError:
        raise InputError(f"the time {time[:40]!r} is neither ISO 8601 nor Unix seconds") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def checked_time(time: float | str, now: float) -> float:
    seconds = unix_seconds(time)
    if seconds > now + MAX_SECONDS_AHEAD:
        raise InputError(f"the time {time} is in the future (Unix times are in seconds)")
    if not seconds >= 0:
        raise InputError(f"the time {time} is before 1970")
    return seconds


def check_name(field: str, name: Text, max_length: int) -> None:
    text = str(name)
    if len(text) > max_length:
        raise InputError(f"`{field}` is longer than {max_length:,} characters")
    if not text.strip("\0").strip():
        raise InputError(f"`{field}` is empty")


@contextmanager
def named_by_position(position: int) -> Iterator[None]:
    """Errors inside say which element of a request is at fault, as msgspec's do."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} - at `$[{position}]`") from None


def check_reports(reports: Sequence[Listen] | Sequence[Total], now: float, max_length: int) -> None:
    """Refuse what the types alone allow but the ledger cannot count. Times become seconds."""
    try:
        _check_together(reports, now, max_length)
    except InputError:
        for position in range(len(reports)):
            with named_by_position(position):
                _check_together(reports[position : position + 1], now, max_length)
        raise


def _check_together(reports: Sequence[Listen | Total], now: float, max_length: int) -> None:
    """A field at a time, which is faster than a report at a time."""

    def given(field: str) -> set[Any]:
        return set(map(attrgetter(field), reports)) - {None}

    are_listens = not reports or isinstance(reports[0], Listen)
    for field in ("user", "artist"):
        for name in given(field):
            check_name(field, name, max_length)
    for field in ("artist_id", "id", *(("track", "track_id") if are_listens else ())):
        if max(map(len, map(str, given(field))), default=0) > max_length:
            raise InputError(f"`{field}` is longer than {max_length:,} characters")

    field = "listened_at" if are_listens else "as_of"
    times = [time for time in map(attrgetter(field), reports) if time is not None]
    if str in set(map(type, times)):
        for report in reports:
            if (time := getattr(report, field)) is not None:
                setattr(report, field, checked_time(time, now))
    elif times:
        checked_time(min(times), now)
        checked_time(max(times), now)
