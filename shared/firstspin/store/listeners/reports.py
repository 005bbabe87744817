"""A batch of listens, totals and thumbs, on its way to the ledger."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import count, repeat
from operator import attrgetter
from typing import Any, NamedTuple, Self, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from firstspin.arrays import Numbers, numbers
from firstspin.listen_log import ROW, UNKNOWN_SECONDS, How, Log, ticket_mark
from firstspin.listens import PLAY_SECONDS, Listen, Text, Thumb, Total, unix_seconds
from firstspin.preferences import identity, mark, tidy

Report = Listen | Total | Thumb
T = TypeVar("T")


class Verdict(IntEnum):
    COUNTED = 0
    REPEATED = 1
    ERASED = 2  # it is from before its user was erased
    EXPIRED = 3  # it is from a time whose listens have left the log, so it may be a repeat
    NO_ARTIST = 4  # its artist is nobody, such as "Unknown Artist"


class Outcome(msgspec.Struct):
    """How many reports had each verdict."""

    counted: int = 0
    repeated: int = 0
    erased: int = 0
    expired: int = 0
    no_artist: int = 0

    @classmethod
    def of(cls, verdicts: NDArray[np.uint8]) -> Self:
        return cls(*np.bincount(verdicts, minlength=len(Verdict)).tolist())

    def __add__(self, other: Self) -> Self:
        own, others = msgspec.structs.astuple(self), msgspec.structs.astuple(other)
        return type(self)(*map(sum, zip(own, others, strict=True)))


class Arrival(NamedTuple):
    """How a report came. `origin` and `position` identify one that has no id and no time."""

    origin: str
    position: int
    received_at: float
    is_live: bool


class Reports:
    """Checked reports, in the order of their arrival."""

    def __init__(self) -> None:
        self.reports: list[Report] = []
        self._origins: list[str] = []
        self._positions: list[int] = []
        self._received_at: list[float] = []
        self._are_live: list[bool] = []
        self._sources: list[int] = []

    def __len__(self) -> int:
        return len(self.reports)

    def add(self, reports: Sequence[Report], arrival: Arrival) -> slice:
        """Reports that came together, the first as described. Returns their places."""
        length, (origin, position, received_at, is_live) = len(reports), arrival
        self.reports += reports
        self._origins += repeat(origin, length)
        self._positions += range(position, position + length)
        self._received_at += repeat(received_at, length)
        self._are_live += repeat(is_live, length)
        self._sources += repeat(mark(origin) & 0xFFFF, length)
        return slice(len(self) - length, len(self))

    def add_from_topic(
        self, reports: Sequence[Report], places: Sequence[str], received_at: Sequence[float]
    ) -> None:
        """Reports that outside producers wrote, one a record. The topic is their one source."""
        self.reports += reports
        self._origins += places
        self._received_at += received_at
        self._are_live += repeat(True, len(reports))
        for column in self._positions, self._sources:
            column += repeat(0, len(reports))

    def at(self, places: NDArray[np.intp]) -> list[Report]:
        """The reports at these places, which are in order."""
        if len(places) == len(self):
            return self.reports
        return [self.reports[place] for place in places.tolist()]

    def arrival(self, place: int) -> Arrival:
        columns = self._origins, self._positions, self._received_at, self._are_live
        return Arrival(*(column[place] for column in columns))  # type: ignore[arg-type]

    def columns(self) -> "Columns":
        reports, received_at = self.reports, np.array(self._received_at, np.float64)
        rows, marks = np.zeros(len(reports), ROW), np.zeros(len(reports), np.int64)
        rows["origin"], rows["seconds"], rows["time"] = self._sources, UNKNOWN_SECONDS, received_at
        is_listen = np.fromiter(map(isinstance, reports, repeat(Listen)), np.bool_)
        for place in np.flatnonzero(~is_listen).tolist():
            report = reports[place]
            given = report.as_of if isinstance(report, Total) else report.at  # type: ignore[union-attr]
            if given is not None:
                rows["time"][place] = unix_seconds(given)
            if isinstance(report, Total):
                marks[place] = total_mark(report, self.arrival(place))
        if len(places := np.flatnonzero(is_listen)):
            self._describe_listens(places, rows, marks)
        is_live = np.array(self._are_live, np.bool_)
        return Columns(rows, marks, received_at, is_live, is_listen)

    def _describe_listens(
        self, places: NDArray[np.intp], rows: Log, marks: NDArray[np.int64]
    ) -> None:
        """A field at a time, which is faster than a listen at a time."""
        listens: list[Any] = self.at(places)

        def given(name: str, dtype: type) -> NDArray[Any]:
            """NaN, or False, where it is absent."""
            values = list(map(attrgetter(name), listens))
            if values.count(None) == len(values):
                return np.repeat(np.array([None], dtype), len(values))
            if dtype is float and str in set(map(type, values)):
                values = [value and unix_seconds(value) for value in values]
            return np.array(values, dtype)

        times, lengths = given("listened_at", float), given("ms_played", float) / 1000
        is_timed, has_length = ~np.isnan(times), ~np.isnan(lengths)
        rows["time"][places[is_timed]] = times[is_timed].round(6)
        rows["seconds"][places[has_length]] = np.minimum(lengths[has_length], UNKNOWN_SECONDS - 1)
        how = np.where(given("skipped", bool) | (lengths < PLAY_SECONDS), How.SKIPPED, 0)

        is_named = [each.id is not None or each.ticket is not None for each in listens]
        for at in np.flatnonzero(np.array(is_named) | ~is_timed).tolist():
            listen, place = listens[at], int(places[at])
            if own_mark := listen_mark(listen, self.arrival(place)):
                marks[place] = own_mark
                how[at] |= (How.OWN_IDENTITY | How.BY_RADIO) if listen.ticket else How.OWN_IDENTITY
        rows["how"][places] = how
        marked = places[marks[places] != 0]
        rows["origin"][marked] = marks[marked] & 0xFFFF


class Columns(NamedTuple):
    """For each report. Of a row, a total or a thumb has only the time, the artist and the track."""

    rows: Log
    marks: NDArray[np.int64]  # 0 for none
    received_at: NDArray[np.float64]
    is_live: NDArray[np.bool_]
    is_listen: NDArray[np.bool_]


def listen_mark(listen: Listen, arrival: Arrival) -> int:
    """The same number for every report of one listen of one user, or 0 if its time tells.

    >>> first, second = Arrival("request", 0, 60, True), Arrival("request", 1, 60, True)
    >>> listen_mark(Listen("ann", "Air"), first) == listen_mark(Listen("ann", "Air"), second)
    False
    >>> by_id, again = Listen("ann", "Air", id=7), Listen("ann", "Can", id="7")
    >>> listen_mark(by_id, first) == listen_mark(again, second)
    True
    """
    if listen.ticket:
        return ticket_mark(listen.ticket)
    if listen.id is not None and listen.id != "":
        return mark(f"i{listen.id}")
    if listen.listened_at is not None:
        return 0
    return mark(f"o{arrival.origin} {arrival.position} {_as_reported(listen)}")


def total_mark(total: Total, arrival: Arrival) -> int:
    place: Text = arrival.position if total.id is None else total.id
    return mark(f"p{arrival.origin} {place} {_as_reported(total)} {total.plays}")


def snapshot_of(total: Total, arrival: Arrival) -> int:
    """The same for the totals whose rows add up."""
    return mark(f"{arrival.origin} {total.as_of}") % 2**31


def _as_reported(report: Listen | Total) -> str:
    """Stored marks rest on this, so it must not follow the rules by which names are joined."""
    operator_id = "" if report.artist_id is None else tidy(str(report.artist_id))
    return identity(tidy(str(report.artist)), operator_id)


def distinct(values: Iterable[T]) -> tuple[list[T], Numbers]:
    """The distinct values in order of appearance, and each value's place among them."""
    first_seen: dict[T, int] = {}
    firsts = np.fromiter(map(first_seen.setdefault, values, count()), np.int32)
    is_first = firsts == np.arange(len(firsts))
    return list(first_seen), numbers(np.cumsum(is_first)[firsts] - 1)
