"""Lists as JSON. One is given again for as long as nothing that it was made from has changed."""

from typing import NamedTuple

import msgspec

from firstspin.events import Recommendations, RecommendationsReady, Source
from firstspin.service import Context
from firstspin.serving import Options, Serving
from firstspin.serving.neighborhoods import needs_refresh
from firstspin.settings.monitor import MonitorSettings
from firstspin.store.listeners.reading import UnchangedError
from firstspin_services.gateway.served import ServedLog

MOST_KEPT_BYTES = 32_000_000
ENTRY_BYTES = 500  # beside the JSON


class Kept(NamedTuple):
    stamp: object
    good_until: float
    watched_as: tuple[int | None, Source] | None
    json: bytes


NOTHING_KEPT = Kept(None, 0, None, b"")


class Lists:
    def __init__(self, context: Context, serving: Serving) -> None:
        self.served = ServedLog(context)
        self._serving = serving
        self._clock = context.clock
        self._period = MonitorSettings.read().discovery_window
        self._kept: dict[tuple[object, ...], Kept] = {}
        self._kept_bytes = 0

    async def forget(self) -> None:
        self._kept, self._kept_bytes = {}, 0

    async def of(self, user: str, options: Options) -> bytes:
        serving, now = self._serving, self._clock()
        key = (user, options.n, options.discovery)
        kept = self._kept.get((*key, serving.model.version)) if options.is_plain else None
        if kept is None or now >= kept.good_until:
            kept = NOTHING_KEPT
        try:
            listener = await serving.listener(user, options.model, kept.stamp)
        except UnchangedError:
            return kept.json

        listing = await serving.recommend(user, listener, options)
        json = msgspec.json.encode(await serving.explain(user, listing))
        if options.is_plain:
            # The monitor wants only a user's first list of each period and source.
            watched_as = listener.number, listing.scoring.source
            if watched_as != kept.watched_as:
                self.served.add(listing.served(user, now))
            if self._kept_bytes > MOST_KEPT_BYTES:
                await self.forget()
            if len(listing.artists) and not needs_refresh(listener, now):
                period_ends = (now // self._period + 1) * self._period
                kept = Kept(listener.stamp, min(listener.good_until, period_ends), watched_as, json)
                self._kept[*key, listing.scoring.model_version] = kept
                self._kept_bytes += len(json) + ENTRY_BYTES
        return json

    async def after_picture(
        self, user: str, ready: RecommendationsReady, options: Options
    ) -> bytes:
        """The recommender's fresh list, unless another kind is wanted."""
        if options != Options() or not ready.served:
            return await self.of(user, options)
        self.served.add(ready.served)
        fields = msgspec.structs.astuple(ready)[: len(Recommendations.__struct_fields__)]
        return msgspec.json.encode(Recommendations(*fields))
