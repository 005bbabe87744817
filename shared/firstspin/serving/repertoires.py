"""Keeps this process's repertoire up to date with the store and the model."""

import asyncio
import time
from dataclasses import replace

from firstspin.models.tracks import Repertoire, TrackRanker
from firstspin.store.catalog.tracks import Tracks

# Titles become public all the time, and each would cost a new index. So for those it is made at
# most once in this many seconds for each track: once a second for a million.
SECONDS_A_TRACK = 1e-6


class Repertoires:
    def __init__(self, tracks: Tracks) -> None:
        self._tracks = tracks
        self._kept: Repertoire | None = None
        self._made_for: tuple[TrackRanker, int] | None = None
        self._made_from: object = None
        self._made_at = 0.0
        self._making = asyncio.Lock()

    async def current(self, ranker: TrackRanker, catalog_version: int) -> Repertoire:
        """Its facts are always the latest, and its index has the latest catalogue."""
        facts, version = await self._tracks.facts(), self._tracks.version
        async with self._making:
            is_rested = time.monotonic() - self._made_at > SECONDS_A_TRACK * len(facts)
            is_behind = version != self._made_from and is_rested
            if self._kept is None or is_behind or self._made_for != (ranker, catalog_version):
                self._kept = await asyncio.to_thread(ranker.repertoire, facts)
                self._made_for, self._made_from = (ranker, catalog_version), version
                self._made_at = time.monotonic()
            elif len(self._kept.facts) != len(facts):
                self._kept = replace(self._kept, facts=facts)
            return self._kept
