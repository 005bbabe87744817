"""A listener's next onboarding screen, from a sample of listeners that this process keeps fresh."""

import asyncio
import time
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from firstspin.arrays import NO_ROWS, Ragged, numbers
from firstspin.models.evidence import Community
from firstspin.radio.onboarding import SAMPLE_LISTENERS, ListenerSample
from firstspin.serving.lists import Serving

SAMPLE_SECONDS = 300
MAX_CHANGE = 0.1  # in the number of all likes, beyond which a screen waits for a new sample
MAX_USERS_READ = 100_000  # for one sample, where few users have a like


class Offer(Struct, omit_defaults=True):
    """An artist that the listener may pick."""

    artist: str
    fans: int
    artist_id: str | None = None


class Onboarding:
    def __init__(self, serving: Serving) -> None:
        self._serving = serving
        self._sample = ListenerSample.of(NO_ROWS)
        self._likes = 0  # everyone's, when the sample was drawn
        self._fresh_until = 0.0
        self._drawing: asyncio.Task[None] | None = None

    async def screen(self, user: str, seen: Sequence[int], n: int) -> list[Offer]:
        listener = await self._serving.listener(user)
        sample = await self._sample_of(listener.situation.community)
        scoring = await self._serving.score(user, listener, "hybrid")
        artists = sample.screen(
            scoring.evidence, numbers(seen), scoring.scores, scoring.fans, scoring.welcome, n
        ).tolist()
        names = await self._serving.listeners.artist_names.of(artists)
        return [
            Offer(names[each].name, int(scoring.fans[each]), names[each].operator_id)
            for each in artists
        ]

    async def _sample_of(self, community: Community) -> ListenerSample:
        """A sample that is merely old serves on while the next one is drawn."""
        likes = int(community.fans.sum())
        is_outgrown = abs(likes - self._likes) > MAX_CHANGE * self._likes
        if is_outgrown or time.monotonic() > self._fresh_until:
            if self._drawing is None or self._drawing.done():
                self._drawing = asyncio.create_task(self._draw(len(community.fans), likes))
            if is_outgrown:
                await asyncio.shield(self._drawing)  # others wait for it too, if this one hangs up
        return self._sample

    async def _draw(self, artists: int, likes: int) -> None:
        store = self._serving.listeners
        users = await store.records.last_number()
        drawn = 1 + np.random.default_rng(0).choice(users, min(users, MAX_USERS_READ), False)
        rows = []
        for start in range(0, len(drawn), SAMPLE_LISTENERS):
            page = await store.community.likes_of(
                numbers(drawn[start:][:SAMPLE_LISTENERS]), artists
            )
            rows += [row for row in np.split(page.values, page.lengths.cumsum()) if len(row)]
            if len(rows) >= SAMPLE_LISTENERS:
                break
        self._sample = await asyncio.to_thread(
            ListenerSample.of, Ragged.of(rows[:SAMPLE_LISTENERS])
        )
        self._likes, self._fresh_until = likes, time.monotonic() + SAMPLE_SECONDS
