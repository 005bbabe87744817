"""Closes the windows that have ended, and sums up the scores.

Windows are closed by a clock and never by a listen's time, which may be wrong. Live lists go by
this service's own clock, and a replay's lists by the clock that the replay reports. A clock is read
first. Windows are closed by that reading only once the listens that were then on their way have
been processed.
"""

import asyncio
import math

import msgspec
import numpy as np

from firstspin.evaluation.live import drift
from firstspin.evaluation.live.airplay import AIRED, RadioQuality, summarise_airplay
from firstspin.evaluation.live.quality import Quality, SignalQuality, summarise
from firstspin.evaluation.live.windows import (
    BUCKETS,
    KEPT_LISTS,
    OUTCOME,
    SCORE,
    SIGNALS,
    Signal,
    Verdict,
    WatchedList,
    artists_in_window,
    score,
)
from firstspin.preferences import mark
from firstspin.retry import every
from firstspin.service import Context
from firstspin.settings.monitor import MonitorSettings
from firstspin.store.monitor.airplay import Airplay
from firstspin.store.monitor.lists import Due, OpenLists
from firstspin.store.monitor.state import Reading, Summaries
from firstspin.store.monitor.survey import survey
from firstspin.store.transport.health import Heartbeats
from firstspin.store.transport.leases import Lease

UPSTREAM = {"listening", "monitor"}
FRESH_AFTER_SECONDS = 1.5  # an earlier heartbeat may tell of a lag from before the reading
# A busy radio's queues are never empty. So after BUSY_SECONDS, a lag of BUSY_LAG is accepted.
BUSY_SECONDS, BUSY_LAG = 60, 10_000
SURVEY_SECONDS = 5

_decode_list = msgspec.msgpack.Decoder(WatchedList).decode


class Scoring:
    def __init__(self, context: Context, settings: MonitorSettings) -> None:
        self._database = context.database
        self._lists = OpenLists(context.database)
        self._airplay = Airplay(context.database)
        self._shown = Summaries(context.database)
        self._heartbeats = Heartbeats(context.database)
        self._lease = Lease(context.database, "monitor", seconds=10)
        self._clock = context.clock
        self._settings = settings
        self._readings: list[Reading] = []
        self._read_at = self._summed_at = -math.inf
        self._summaries: dict[Signal, tuple[bytes, SignalQuality]] = {}
        self._radio: tuple[object, RadioQuality] | None = None

    async def run(self, check_seconds: float) -> None:
        async with self._lease:
            await every(check_seconds, self.check)

    async def check(self) -> None:
        if not await self._lease.hold():
            return
        closed = 0
        if not self._readings or await self._has_caught_up():
            for reading in self._readings:
                closed += await self.close(reading)
            await self._read_clocks()
        if closed or self._clock() - self._summed_at >= SURVEY_SECONDS:
            await self.sum_up()

    async def close(self, reading: Reading) -> int:
        """Score the windows that had ended by then, and say how many."""
        if reading.replay is None:
            await self._lists.advance(reading)
        closed = 0
        for signal, window in self._settings.windows.items():
            while due := await self._lists.due(reading, signal, window):
                scores = [(each, _score(each, signal, window)) for each in due]
                await self._lists.close(signal, scores, KEPT_LISTS * SCORE.itemsize)
                closed += len(due)
        return closed

    async def sum_up(self) -> None:
        discovery, precision = [await self._summary(signal) for signal in SIGNALS]
        seen = await survey(self._database)
        listed = {artist for each in seen.latest_lists for artist in _decode_list(each).artists}
        by_urgency: list[Verdict] = ["drifting", "steady", "no-data"]
        quality = Quality(
            drift=min(discovery.drift.verdict, precision.drift.verdict, key=by_urgency.index),
            precision=precision,
            discovery=discovery,
            radio=await self._radio_summary(),
            open_lists=seen.open_lists,
            coverage=len(listed) / seen.artists if listed and seen.artists else None,
            default_avatars=seen.default_avatars / seen.avatars if seen.avatars else None,
        )
        if (summary := msgspec.json.encode(quality)) != await self._shown.read():
            await self._shown.save(summary)
        self._summed_at = self._clock()

    async def _summary(self, signal: Signal) -> SignalQuality:
        packed = await self._lists.scored(signal)
        if signal not in self._summaries or self._summaries[signal][0] != packed:
            scored, recent = np.frombuffer(packed, SCORE), self._settings.monitor_recent
            summary = await asyncio.to_thread(
                lambda: summarise(scored, recent, drift.detect(scored))
            )
            self._summaries[signal] = packed, summary
        return self._summaries[signal][1]

    async def _radio_summary(self) -> RadioQuality:
        version = await self._airplay.version()
        if self._radio is None or self._radio[0] != version:
            aired = np.frombuffer(await self._airplay.aired(), AIRED)
            self._radio = version, await asyncio.to_thread(summarise_airplay, aired)
        return self._radio[1]

    async def _read_clocks(self) -> None:
        replay = await self._lists.replay_reading()
        self._read_at = self._clock()
        live = Reading(None, self._read_at - self._settings.monitor_grace)
        self._readings = [live, replay] if replay else [live]

    async def _has_caught_up(self) -> bool:
        beats = [beat for beat in await self._heartbeats.current() if beat.service in UPSTREAM]
        most_lag = BUSY_LAG if self._clock() - self._read_at >= BUSY_SECONDS else 0
        return {beat.service for beat in beats} == UPSTREAM and all(
            beat.ready and beat.lag <= most_lag and beat.at >= self._read_at + FRESH_AFTER_SECONDS
            for beat in beats
        )


def _score(due: Due, signal: Signal, window: int) -> bytes:
    watched = _decode_list(due.list)
    artists = artists_in_window(np.frombuffer(due.outcomes, OUTCOME), signal, watched.at, window)
    return np.array(score(watched, artists, mark(due.id.user) % BUCKETS), SCORE).tobytes()
