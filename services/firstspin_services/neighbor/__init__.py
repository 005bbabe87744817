"""The neighbor service: indexes by broadcast, and finds each new picture's neighbors.

A broadcast event only wakes the index, which then reads Redis's journal of changes. It does so
before every answer too, so replicas agree, and no answer misses what was applied before it.
"""

import asyncio
import math
from collections import deque
from functools import partial
from statistics import fmean
from typing import Any

import msgspec
import numpy as np

from firstspin.arrays import Codes, Numbers
from firstspin.bus import Batch, Subscription, publish
from firstspin.events import (
    DESCRIPTOR_COMPUTED,
    NEIGHBORS_FOUND,
    PREFERENCES_CHANGED,
    USER_DELETED,
    DescriptorComputed,
    NeighborsFound,
)
from firstspin.neighbors import PictureIndex
from firstspin.retry import every, until_it_works
from firstspin.service import Context, Service
from firstspin.serving.neighborhoods import Question
from firstspin.store.avatars.neighborhoods import Neighborhood, Neighborhoods
from firstspin.store.listeners.records import Record
from firstspin.store.packing import packed
from firstspin_services.neighbor.replica import Replica

REFRESH_AFTER_SHARE = 0.1  # of the index has changed
INDEX_AFTER_SECONDS = 0.05
RECALL_SAMPLE_SECONDS = 10
RECALL_SAMPLES = 30


class Finding:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._settings = context.settings
        self._store = Neighborhoods(context.database)
        self._replica = Replica(self._store, context.settings)
        self._recalls = deque[float](maxlen=RECALL_SAMPLES)
        self._rng = np.random.default_rng()
        metrics = context.metrics
        self._search_seconds = metrics.seconds("neighbor_search", "Time to search the index.")
        metrics.gauge("index_users", "Users who can be picture-neighbors.").set_function(
            lambda: len(self._replica.index)
        )
        metrics.gauge("index_recall", "Sampled recall against the exact scan.").set_function(
            lambda: fmean(self._recalls) if self._recalls else math.nan
        )

    async def warm_up(self) -> None:
        """Compile the kernels and load the index now, and not while a listener waits."""
        sample, codes = PictureIndex(1), np.zeros((1, 1), np.uint8)
        sample.put(["anyone"], codes)
        sample.nearest(codes[0], 1)
        await until_it_works(self.index)

    async def index(self) -> None:
        async with self._replica.lock:
            await self._replica.catch_up()

    async def index_soon(self, _: Batch[Any]) -> None:
        """No answer waits for this, so it keeps out of the way of the one being worked on."""
        await asyncio.sleep(INDEX_AFTER_SECONDS)
        await self.index()

    async def find(self, batch: Batch[DescriptorComputed]) -> None:
        """A backfilled picture's neighborhood is left until it is read."""
        latest = {event.user: event.version for event in batch.events if not event.backfill}
        for user in latest:
            record, _ = await asyncio.gather(self._store.pictured(user), self.index())
            if record:
                await self._search(np.frombuffer(record.picture.codes, np.uint8), record)
        found = ((user, NeighborsFound(user, version)) for user, version in latest.items())
        await publish(self._context.bus, NEIGHBORS_FOUND, found)

    async def answer(self, message: bytes) -> bytes:
        question = msgspec.msgpack.decode(message, type=Question)
        codes = np.frombuffer(question.codes, np.uint8)
        if len(codes) != self._replica.index.length:  # the asker uses another descriptor
            return b""
        record = await self._store.pictured(question.user) if question.user else None
        if record and record.picture.codes != question.codes:  # replaced since the question
            record = None
        await self.index()
        return packed(await self._search(codes, record))

    async def keep_up(self) -> None:
        replica = self._replica
        while replica.index.needs_upkeep or replica.save_is_due:
            async with replica.lock:
                await asyncio.to_thread(
                    replica.save if replica.save_is_due else replica.index.upkeep
                )

    async def sample_recall(self) -> None:
        async with self._replica.lock:
            await self._replica.catch_up()
            if len(index := self._replica.index):
                code = index.sample_code(self._rng)
                self._recalls.append(index.recall(code, self._settings.neighbors))

    async def save_on_exit(self) -> None:
        try:
            await asyncio.Future()
        finally:
            async with self._replica.lock:
                self._replica.save()

    async def _search(self, codes: Codes, owner: Record | None) -> Numbers:
        """With the picture's owner, the answer is stored as their neighborhood."""
        replica, settings = self._replica, self._settings
        async with replica.lock:
            with self._search_seconds.time():
                neighbors = replica.nearest(codes, exclude=owner.name if owner else None)
            size, changes = len(replica.index), replica.changes
        if owner:
            # While everyone is a neighbor, each newcomer matters.
            slack = int(size * REFRESH_AFTER_SHARE) if size > settings.neighbors else 0
            expires_at = self._context.clock() + settings.neighborhood_max_age
            neighborhood = Neighborhood(neighbors, expires_at, changes + max(slack, 1))
            await self._store.save(owner, neighborhood)
        return neighbors


async def build(context: Context) -> Service:
    finding = Finding(context)
    await finding.warm_up()
    answering = asyncio.Event()
    news = (DESCRIPTOR_COMPUTED, PREFERENCES_CHANGED, USER_DELETED)
    return Service(
        subscriptions=[
            Subscription(DESCRIPTOR_COMPUTED, finding.find),
            *(Subscription[Any](topic, finding.index_soon, broadcast=True) for topic in news),
        ],
        gives=[NEIGHBORS_FOUND],
        tasks=[
            partial(context.mailbox.answer, "neighbor", finding.answer, answering),
            partial(every, 0.5, finding.keep_up),
            partial(every, RECALL_SAMPLE_SECONDS, finding.sample_recall),
            finding.save_on_exit,
        ],
        is_ready=answering.is_set,
    )
