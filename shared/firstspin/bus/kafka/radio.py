"""Reads a radio's own JSON records as listens, skips and thumbs."""

from collections import defaultdict
from typing import Any

import msgspec

from firstspin.errors import InputError
from firstspin.events import Played
from firstspin.listens import PLAY_SECONDS, Listen
from firstspin.settings.kafka import KafkaSettings

MILLISECONDS_IN = {"seconds_played": 1000, "ms_played": 1}
OWN_NAMES = (*Listen.__struct_fields__, "thumb")
FIELDS = (*OWN_NAMES, "seconds_played")
MILLISECONDS_FROM = 10**11  # as seconds, that is the year 5138


class RadioFormat:
    """
    >>> fields = "user=who.id, artist=song.by.0, listened_at=ts, ms_played=ms"
    >>> radio = RadioFormat(KafkaSettings(radio_fields=fields))
    >>> record = b'{"who": {"id": 7}, "song": {"by": ["Low"]}, "ts": 1700000000500, "ms": %d}'
    >>> played = radio.decode(record % 95_000)
    >>> played.user, played.artist, played.listened_at
    (7, 'Low', 1700000000.5)
    >>> radio.decode(record % 4_000).skipped
    True
    """

    def __init__(self, settings: KafkaSettings) -> None:
        mapped = dict(_pairs("FIELDS", settings.radio_fields or ""))
        self._paths = mapped or {field: field for field in OWN_NAMES}
        self._lengths = self._paths.keys() & MILLISECONDS_IN.keys()
        self._needs_a_length = bool(mapped and self._lengths)
        self._shortest_play_ms = settings.radio_min_seconds * 1000
        named: list[tuple[str, str | None, dict[str, Any]]] = [
            ("THUMB_UP_WHERE", settings.radio_thumb_up_where, {"thumb": "up"}),
            ("THUMB_DOWN_WHERE", settings.radio_thumb_down_where, {"thumb": "down"}),
            ("SKIP_WHERE", settings.radio_skip_where, {"skipped": True}),
        ]
        # The first filter that a record passes says what it is.
        self._kinds = [(Filter(name, text), fields) for name, text, fields in named if text]
        self._kinds.append((Filter("WHERE", settings.radio_where or ""), {}))

        variable = "FIRSTSPIN_KAFKA_RADIO_FIELDS"
        if unknown := self._paths.keys() - FIELDS:
            raise InputError(f"{variable} names {min(unknown)!r}: use {', '.join(FIELDS)}.")
        if not {"user", "artist"} <= self._paths.keys():
            raise InputError(f"{variable} must say where `user` and `artist` are.")
        if "radio_min_seconds" in settings.model_fields_set and not self._lengths:
            raise InputError(
                f"A minimum play time needs `seconds_played` or `ms_played` in {variable}."
            )

    def decode(self, value: bytes) -> Played | None:
        """None for a record that is no play, skip or thumb."""
        if not value:  # a tombstone, which only tells a compacted topic to drop a key
            return None
        record = msgspec.json.decode(value, type=dict)
        kind = next((fields for wanted, fields in self._kinds if wanted.passes(record)), None)
        if kind is None:
            return None
        found = {field: _at(record, path) for field, path in self._paths.items()} | kind
        for field in ("user", "artist"):
            if found[field] is None:
                raise InputError(f"The record has no `{self._paths[field]}`.")
        time = found.get("listened_at")
        if isinstance(time, int | float) or (isinstance(time, str) and time.isdecimal()):
            number = msgspec.convert(time, float, strict=False)
            found["listened_at"] = number / 1000 if number >= MILLISECONDS_FROM else time
        return msgspec.convert(found | self._how_played(found), Played)

    def _how_played(self, found: dict[str, Any]) -> dict[str, Any]:
        """`skipped` and `ms_played`, so that the radio's own minimum decides what is a play."""
        skipped = msgspec.convert(found.get("skipped"), bool | None, strict=False)
        lengths = [
            msgspec.convert(found[field], float, strict=False) * MILLISECONDS_IN[field]
            for field in self._lengths
            if found[field] is not None
        ]
        if not lengths:
            if self._needs_a_length and not (skipped or found.get("thumb")):
                raise InputError(f"The record has no `{self._paths[min(self._lengths)]}`.")
            return {"skipped": skipped}
        if skipped or min(lengths) < self._shortest_play_ms:
            return {"skipped": True, "ms_played": min(lengths)}
        # A length under the usual minimum would make it a skip after all.
        is_usual = min(lengths) >= PLAY_SECONDS * 1000
        return {"skipped": None, "ms_played": min(lengths) if is_usual else None}


class Filter:
    """`a=1,a=2,b=3` passes the records whose `a` is 1 or 2 and whose `b` is 3."""

    def __init__(self, setting: str, text: str) -> None:
        self._wanted = defaultdict[str, set[str]](set)
        for path, value in _pairs(setting, text):
            self._wanted[path].add(value)

    def passes(self, record: Any) -> bool:
        return all(_as_text(_at(record, path)) in among for path, among in self._wanted.items())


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
