"""Reads a radio's own JSON records as listens."""

from typing import Any

import msgspec

from firstspin.errors import InputError
from firstspin.events import Played
from firstspin.listens import Listen
from firstspin.settings.kafka import KafkaSettings

PER_SECOND = {"seconds_played": 1, "ms_played": 1000}
FIELDS = (*Listen.__struct_fields__, *PER_SECOND)
OWN_NAMES = ",".join(f"{field}={field}" for field in Listen.__struct_fields__)
MILLISECONDS_FROM = 10**11  # as seconds, that is the year 5138


class RadioFormat:
    """
    >>> fields = "user=who.id, artist=song.by.0, listened_at=ts, ms_played=ms"
    >>> radio = RadioFormat(KafkaSettings(radio_fields=fields))
    >>> record = b'{"who": {"id": 7}, "song": {"by": ["Low"]}, "ts": 1700000000500, "ms": %d}'
    >>> played = radio.decode(record % 95_000)
    >>> played.user, played.artist, played.listened_at
    (7, 'Low', 1700000000.5)
    >>> radio.decode(record % 4_000) is None
    True
    """

    def __init__(self, settings: KafkaSettings) -> None:
        self._paths = dict(_pairs("FIELDS", settings.radio_fields or OWN_NAMES))
        self._wanted: dict[str, set[str]] = {}
        for path, value in _pairs("WHERE", settings.radio_where or ""):
            self._wanted.setdefault(path, set()).add(value)
        self._min_seconds = settings.radio_min_seconds

        variable = "FIRSTSPIN_KAFKA_RADIO_FIELDS"
        if unknown := self._paths.keys() - FIELDS:
            raise InputError(f"{variable} names {min(unknown)!r}: use {', '.join(FIELDS)}.")
        if not {"user", "artist"} <= self._paths.keys():
            raise InputError(f"{variable} must say where `user` and `artist` are.")
        self._lengths = self._paths.keys() & PER_SECOND.keys()
        if "radio_min_seconds" in settings.model_fields_set and not self._lengths:
            raise InputError(
                f"A minimum play time needs `seconds_played` or `ms_played` in {variable}."
            )

    def decode(self, value: bytes) -> Played | None:
        """None for a record that is no play, or too short a one."""
        if not value:  # a tombstone, which only tells a compacted topic to drop a key
            return None
        record = msgspec.json.decode(value, type=dict)
        if any(_as_text(_at(record, path)) not in among for path, among in self._wanted.items()):
            return None
        found = {field: _at(record, path) for field, path in self._paths.items()}
        for field in ("user", "artist", *self._lengths):
            if found[field] is None:
                raise InputError(f"The record has no `{self._paths[field]}`.")
        for field in self._lengths:
            length = msgspec.convert(found[field], float, strict=False)
            if length < self._min_seconds * PER_SECOND[field]:
                return None
        time = found.get("listened_at")
        if isinstance(time, int | float) or (isinstance(time, str) and time.isdecimal()):
            number = msgspec.convert(time, float, strict=False)
            found["listened_at"] = number / 1000 if number >= MILLISECONDS_FROM else time
        return msgspec.convert(found, Played)


def _pairs(setting: str, text: str) -> list[tuple[str, str]]:
    pairs = [pair.partition("=") for pair in text.split(",") if pair.strip()]
    if not all(left.strip() and right.strip() for left, _, right in pairs):
        raise InputError(f"FIRSTSPIN_KAFKA_RADIO_{setting} is not valid: use a=b,c=d.")
    return [(left.strip(), right.strip()) for left, _, right in pairs]


def _at(record: Any, path: str) -> Any:
    for step in path.split("."):
        if isinstance(record, dict):
            record = record.get(step)
        elif isinstance(record, list) and step.isdecimal() and int(step) < len(record):
            record = record[int(step)]
        else:
            return None
    return record


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
