"""The recommender service: a fresh list after a new picture and after new likes."""

import asyncio
from collections.abc import Mapping

from msgspec.structs import asdict

from firstspin.bus import Batch, Subscription, publish
from firstspin.events import (
    NEIGHBORS_FOUND,
    PREFERENCES_CHANGED,
    RECOMMENDATIONS_READY,
    NeighborsFound,
    PreferencesChanged,
    RecommendationsReady,
)
from firstspin.service import Context, Service
from firstspin.serving import Options, Serving
from firstspin.store.listeners import posting


class Recommending:
    def __init__(self, context: Context, serving: Serving) -> None:
        self._bus = context.bus
        self._clock = context.clock
        self._serving = serving
        self._lists = context.metrics.counter("lists_emitted", "Fresh lists emitted.")

    async def after_pictures(self, batch: Batch[NeighborsFound]) -> None:
        in_order = sorted(batch.events, key=lambda event: event.version)
        await self._emit({event.user: event.version for event in in_order})

    async def after_likes(self, batch: Batch[PreferencesChanged]) -> None:
        await self._emit({user: None for event in batch.events for user in event.likes_changed})

    async def _emit(self, avatar_versions: Mapping[str | int, int | None]) -> None:
        for user, avatar_version in avatar_versions.items():
            listener = await self._serving.listener(user)
            if (name := listener.name) is None:
                continue
            listing = await self._serving.recommend(name, listener, Options())
            fields = asdict(await self._serving.explain(name, listing))
            ready = RecommendationsReady(**fields, avatar_version=avatar_version)
            if avatar_version is not None:
                ready.served = listing.served(name, self._clock())
            await publish(self._bus, RECOMMENDATIONS_READY, [(name, ready)])
            self._lists.inc()


async def build(context: Context) -> Service:
    serving = Serving(context)
    await serving.model.warm_up()
    await asyncio.to_thread(posting.warm_up)
    recommending = Recommending(context, serving)
    return Service(
        subscriptions=[
            Subscription(NEIGHBORS_FOUND, recommending.after_pictures),
            Subscription(PREFERENCES_CHANGED, recommending.after_likes),
        ],
        gives=[RECOMMENDATIONS_READY],
        tasks=[serving.model.follow],
        model_version=lambda: serving.model.version,
    )
