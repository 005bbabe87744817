"""Listens and totals as they are reported, over HTTP or on a topic."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from operator import attrgetter
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct

from firstspin.errors import InputError
from firstspin.preferences import MAX_PLAYS, MAX_SECONDS_AHEAD, tidy

# Producers write the band 311, and numeric ids, as JSON numbers. They are read as text.
Text = str | int
Time = Annotated[float | str, Meta(description="Unix seconds or ISO 8601; UTC if it has no zone.")]
Direction = Literal["up", "down", "none"]

PLAY_SECONDS = 30  # anything shorter is a skip


class Listen(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """One play of an artist by a user or, if `skipped` or under 30 seconds, one skip."""

    user: Text
    artist: Text
    artist_id: Text | None = None
    track: Text | None = None
    track_id: Text | None = None
    listened_at: Time | None = None
    id: Text | None = None
    ms_played: Annotated[float, Meta(ge=0)] | None = None
    skipped: bool | None = None
    ticket: str | None = None  # as the radio handed it out


class Total(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """How often a user had played an artist at `as_of`, which defaults to the time of import."""

    user: Text
    artist: Text
    plays: Annotated[int, Meta(ge=0, le=MAX_PLAYS)]
    artist_id: Text | None = None
    as_of: Time | None = None
    id: Text | None = None

    # A total is of no track.
    track: ClassVar[None] = None
    track_id: ClassVar[None] = None


class Thumb(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """What a user thinks of a track. The latest word stands, and "none" takes one back."""

    user: Text
    artist: Text
    thumb: Direction
    artist_id: Text | None = None
    track: Text | None = None
    track_id: Text | None = None
    at: Time | None = None


AnyReports = Sequence[Listen] | Sequence[Total] | Sequence[Thumb]

# For each kind of report: its time, and its texts beside `user` and `artist`.
_FIELDS: dict[type, tuple[str, tuple[str, ...]]] = {
    Listen: ("listened_at", ("artist_id", "id", "track", "track_id", "ticket")),
    Total: ("as_of", ("artist_id", "id")),
    Thumb: ("at", ("artist_id", "track", "track_id")),
}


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


def check_reports(
    reports: AnyReports, now: float, max_length: int, first_position: int = 0
) -> None:
    """Refuse what the types alone allow but the ledger cannot count. Times become seconds."""
    try:
        _check_together(reports, now, max_length)
    except InputError:
        for position in range(len(reports)):
            with named_by_position(first_position + position):
                _check_together(reports[position : position + 1], now, max_length)
        raise


def _check_together(reports: AnyReports, now: float, max_length: int) -> None:
    """A field at a time, which is faster than a report at a time."""

    def given(field: str) -> set[Any]:
        return set(map(attrgetter(field), reports)) - {None}

    if not reports:
        return
    kind = next(kind for kind in _FIELDS if isinstance(reports[0], kind))
    time_field, text_fields = _FIELDS[kind]
    for field in ("user", "artist"):
        names = list(map(str, given(field)))
        # Only the longest name, or the one with least in it, can be at fault.
        emptiest = min(names, key=lambda name: len(name.strip("\0").strip()))
        for name in max(names, key=len), emptiest:
            check_name(field, name, max_length)
    for field in text_fields:
        if max(map(len, map(str, given(field))), default=0) > max_length:
            raise InputError(f"`{field}` is longer than {max_length:,} characters")

    if kind is Thumb and not all(map(_names_a_track, reports)):
        raise InputError("a thumb needs a `track` or a `track_id`")

    times = [time for time in map(attrgetter(time_field), reports) if time is not None]
    if str in set(map(type, times)):
        for report in reports:
            if (time := getattr(report, time_field)) is not None:
                setattr(report, time_field, checked_time(time, now))
    elif times:
        checked_time(min(times), now)
        checked_time(max(times), now)


def _names_a_track(thumb: Any) -> bool:
    return any(name is not None and tidy(str(name)) for name in (thumb.track, thumb.track_id))
