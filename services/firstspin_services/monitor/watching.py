"""Takes in lists and what their users do. Each step is safe to repeat, and in any order."""

from collections.abc import Iterable

import msgspec

from firstspin.bus import Batch
from firstspin.evaluation.live.windows import WatchedList, outcomes_in
from firstspin.events import PreferencesChanged, RecommendationsServed, UserDeleted
from firstspin.preferences import mark
from firstspin.service import Context
from firstspin.settings.monitor import MonitorSettings
from firstspin.store.monitor import Candidate, MonitorStore, Reading


class Watching:
    def __init__(self, context: Context, settings: MonitorSettings) -> None:
        self._store = MonitorStore(context.database)
        self._clock = context.clock
        self._settings = settings

    async def served(self, batch: Batch[RecommendationsServed]) -> None:
        await self._watch("live", batch.events)

    async def replayed(self, message: bytes) -> bytes:
        """The gateway's request: where a replay's clock stands, and the lists served from there."""
        reading, lists = msgspec.msgpack.decode(
            message, type=tuple[Reading, list[RecommendationsServed]]
        )
        await self._store.advance(reading)
        await self._watch(reading.clock, lists)
        return b""

    async def listened(self, batch: Batch[PreferencesChanged]) -> None:
        await self._store.note(list(outcomes_in(batch.events)))

    async def deleted(self, batch: Batch[UserDeleted]) -> None:
        for event in batch.events:
            await self._store.erase(event.user, event.number, self._clock())

    async def _watch(self, clock: str, lists: Iterable[RecommendationsServed]) -> None:
        period = self._settings.discovery_window
        candidates = [
            Candidate(
                served.user,
                served.number or 0,
                served.at,
                served.source,
                lot=mark(f"{served.at // period} {served.user}") % 2**40,
                list=msgspec.msgpack.encode(WatchedList.of(served)),
            )
            for served in lists
            if served.artists
        ]
        await self._store.watch(clock, candidates, period, self._settings.monitor_sample)
