"""The radio's latest tracks, and each listener's habit of skipping."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain

import msgspec

from firstspin.arrays import numbers
from firstspin.evaluation.live.habits import Habit
from firstspin.events import OnAir
from firstspin.preferences import mark
from firstspin.store import Database, keys
from firstspin.store.listeners.editing import Records
from firstspin.store.monitor.state import in_edition, keep_latest
from firstspin.store.packing import as_field
from firstspin.store.transactions import sliced

EVENTS_A_CALL = 500
REMEMBERED_EVENTS = 50_000  # many times what a bus delivers again after a crash

# Packs tracks, and updates the habits of their listeners.
Pack = Callable[[Sequence[OnAir], Mapping[int, Habit]], bytes]

_decode_habit = msgspec.msgpack.Decoder(Habit).decode


class Airplay:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._records = Records(database)

    async def count(self, events: Sequence[Sequence[OnAir]], pack: Pack, kept_bytes: int) -> None:
        """Add each event's tracks, unless it has been counted or their listener has been erased."""
        # No two tickets are alike, so an event's tracks tell it from every other.
        by_digest = [(str(mark(repr(tracks))), tracks) for tracks in events if tracks]
        for start in range(0, len(by_digest), EVENTS_A_CALL):
            page = dict(by_digest[start : start + EVENTS_A_CALL])
            while (size := await self._try_to_count(page, pack)) is None:
                pass
            await keep_latest(self._database, keys.MONITOR_AIRED.key(), size, kept_bytes)

    async def version(self) -> object:
        """Differs whenever tracks have been added, or imported."""
        return await self._database.read(
            ("HGET", keys.MONITOR_STATE.key(), "aired"), ("STRLEN", keys.MONITOR_AIRED.key())
        )

    async def aired(self) -> bytes:
        return await self._database.command("GET", keys.MONITOR_AIRED.key()) or b""

    async def _try_to_count(self, events: dict[str, Sequence[OnAir]], pack: Pack) -> int | None:
        """How many bytes of tracks there are now, or None if another write came first."""
        users = list({track.user for tracks in events.values() for track in tracks})
        (edition, version), counted, *stored = await self._database.read(
            ("HMGET", keys.MONITOR_STATE.key(), "edition", "aired"),
            ("ZMSCORE", keys.MONITOR_COUNTED.key(), *events),
            *sliced("HMGET", keys.MONITOR_HABITS.key(), list(map(as_field, users))),
        )
        new = [digest for digest, score in zip(events, counted, strict=True) if score is None]
        names = await self._records.names_of(numbers(users))
        habits = {
            user: _decode_habit(habit) if habit else Habit()
            for user, name, habit in zip(users, names, chain(*stored), strict=True)
            if name
        }
        tracks = [track for digest in new for track in events[digest] if track.user in habits]
        if not (packed := pack(tracks, habits)):
            return 0
        turn = int(version or 0) + 1
        learned = [(as_field(user), msgspec.msgpack.encode(each)) for user, each in habits.items()]
        counting = in_edition(edition).only_if(
            version or b"", "HGET", keys.MONITOR_STATE.key(), "aired"
        )
        counting.add("APPEND", keys.MONITOR_AIRED.key(), packed).add(
            "HSET", keys.MONITOR_STATE.key(), "aired", turn
        )
        counting.add_sliced(
            "HSET", keys.MONITOR_HABITS.key(), [word for pair in learned for word in pair]
        )
        counting.add(
            "ZADD", keys.MONITOR_COUNTED.key(), *(word for digest in new for word in (turn, digest))
        )
        counting.add("ZREMRANGEBYRANK", keys.MONITOR_COUNTED.key(), 0, -REMEMBERED_EVENTS - 1)
        [replies] = await self._database.write(counting)
        return replies[0] if replies else None
