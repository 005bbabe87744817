"""Tells the monitor which lists were served, without making the listener wait."""

import asyncio
from collections import deque
from functools import partial

from firstspin.bus import publish
from firstspin.events import RECOMMENDATIONS_SERVED, RecommendationsServed
from firstspin.retry import until_it_works
from firstspin.service import Context

MOST_UNSENT = 10_000  # while the bus is down, the monitor's sample gets smaller
PAUSE_SECONDS = 0.2  # lets the lists of a busy moment share one write


class ServedLog:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._unsent = deque[RecommendationsServed](maxlen=MOST_UNSENT)
        self._has_news = asyncio.Event()

    def add(self, served: RecommendationsServed) -> None:
        self._unsent.append(served)
        self._has_news.set()

    async def run(self) -> None:
        while await self._has_news.wait():
            self._has_news.clear()
            events = [(served.user, served) for served in self._unsent]
            self._unsent.clear()
            await until_it_works(
                partial(publish, self._context.bus, RECOMMENDATIONS_SERVED, events)
            )
            await asyncio.sleep(PAUSE_SECONDS)
