"""Takes in lists and what their users do. Each step is safe to repeat, and in any order."""

from collections.abc import Iterable

import msgspec

from firstspin.bus import Batch
from firstspin.evaluation.live.airplay import AIRED, KEPT_TRACKS, pack_tracks
from firstspin.evaluation.live.windows import WatchedList, outcomes_in
from firstspin.events import PreferencesChanged, RecommendationsServed, UserDeleted
from firstspin.preferences import mark
from firstspin.service import Context
from firstspin.settings.monitor import MonitorSettings
from firstspin.store.monitor.airplay import Airplay
from firstspin.store.monitor.erasing import erase
from firstspin.store.monitor.lists import ListId, OpenLists
from firstspin.store.monitor.outcomes import Outcomes
from firstspin.store.monitor.sampling import Candidate, Sample
from firstspin.store.monitor.state import Reading


class Watching:
    def __init__(self, context: Context, settings: MonitorSettings) -> None:
        self._database = database = context.database
        self._lists = OpenLists(database)
        self._sample = Sample(database, settings.discovery_window, settings.monitor_sample)
        self._outcomes = Outcomes(database)
        self._airplay = Airplay(database)
        self._clock = context.clock
        self._period_seconds = settings.discovery_window

    async def served(self, batch: Batch[RecommendationsServed]) -> None:
        await self._watch("live", batch.events)

    async def replayed(self, message: bytes) -> bytes:
        """The gateway's request: where a replay's clock stands, and the lists served from there."""
        reading, lists = msgspec.msgpack.decode(
            message, type=tuple[Reading, list[RecommendationsServed]]
        )
        await self._lists.advance(reading)
        await self._watch(reading.clock, lists)
        return b""

    async def listened(self, batch: Batch[PreferencesChanged]) -> None:
        await self._outcomes.note(list(outcomes_in(batch.events)))
        on_air = [event.on_air for event in batch.events]
        await self._airplay.count(on_air, pack_tracks, KEPT_TRACKS * AIRED.itemsize)

    async def deleted(self, batch: Batch[UserDeleted]) -> None:
        await erase(self._database, batch.events, self._clock())

    async def _watch(self, clock: str, lists: Iterable[RecommendationsServed]) -> None:
        candidates = [self._candidate(clock, served) for served in lists if served.artists]
        await self._sample.offer(candidates, self._clock())

    def _candidate(self, clock: str, served: RecommendationsServed) -> Candidate:
        period = served.at // self._period_seconds
        return Candidate(
            ListId(clock, int(period), served.source, served.user),
            served.number,
            served.at,
            draw=mark(f"{period} {served.user}") % 2**40,
            list=msgspec.msgpack.encode(WatchedList.of(served)),
        )
