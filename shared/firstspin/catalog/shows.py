"""A concert, and when it is by its own city's clock."""

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct

from firstspin.errors import InputError
from firstspin.listens import unix_seconds

DAY = 86_400
MOST_BEHIND_UTC = 12 * 3_600  # the last place on Earth where a day ends

ShowTime = Annotated[
    float | str,
    Meta(description="The local day or time in ISO 8601, best with its offset; or Unix seconds."),
]


class Show(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A concert. Its city defaults to the artist's."""

    time: ShowTime
    city: str | None = None
    venue: str | None = None

    def check(self) -> None:
        """Check the time, and rewrite it in ISO 8601. A local day or time is given no offset."""
        seconds = unix_seconds(self.time)
        if not 0 <= seconds < 2**32:
            raise InputError("a show's `time` must be between 1970 and 2106")
        text = self.time if isinstance(self.time, str) else ""
        if not text or (text.isdecimal() and len(text) > len("20270122")):
            self.time = datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
        elif len(text) <= len("2027-01-22"):
            self.time = datetime.fromisoformat(text).date().isoformat()
        else:
            spelled = datetime.fromisoformat(text).isoformat()
            self.time = spelled.replace("+00:00", "Z") if text.endswith("Z") else spelled

    @property
    def start(self) -> datetime:
        """When it starts, with the show's own offset. A time without one is read as UTC."""
        if not isinstance(self.time, str):
            return datetime.fromtimestamp(self.time, UTC)
        start = datetime.fromisoformat(self.time)
        return start if start.tzinfo else start.replace(tzinfo=UTC)

    @property
    def local_time(self) -> str | None:
        """What its poster says. None if only the moment was given, in UTC or as Unix seconds.

        >>> Show("2027-01-22T20:00:00-06:00").local_time, Show("2027-01-22").local_time
        ('2027-01-22T20:00', '2027-01-22')
        """
        if self._is_whole_day:
            return self.start.date().isoformat()
        if isinstance(self.time, str) and not self.time.endswith("Z"):
            return self.start.replace(tzinfo=None).isoformat(timespec="minutes")
        return None

    @property
    def upcoming_until(self) -> float:
        """In Unix seconds. A time with no offset is upcoming until it has passed everywhere."""
        start = self.start.timestamp()
        if self._is_whole_day:
            return start + DAY + MOST_BEHIND_UTC
        has_no_offset = isinstance(self.time, str) and not datetime.fromisoformat(self.time).tzinfo
        return start + MOST_BEHIND_UTC * has_no_offset

    @property
    def _is_whole_day(self) -> bool:
        if isinstance(self.time, str):
            return "T" not in self.time
        return self.time % DAY == 0  # format 1 stored a day as its midnight in UTC
