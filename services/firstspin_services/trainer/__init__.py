"""The trainer service: refits the models of artists and tracks, on a schedule and on request."""

import asyncio
import logging
import math
import time
from functools import partial

from firstspin.retry import PASSING_FAULTS, every
from firstspin.service import Context, Service
from firstspin.store.catalog.entries import CatalogStore
from firstspin.store.catalog.sweep import Sweep
from firstspin.store.listeners.training import Census, TrainingSource
from firstspin.store.models.snapshots import Snapshot, Snapshots
from firstspin.store.transport.leases import Lease
from firstspin_services.trainer.fitting import fit

CHECK_SECONDS = 0.25
LEASE_SECONDS = 10
FEWEST_LISTENERS = 100  # below this, asking other fans live does as well as a model
EARLY_AFTER_GROWTH = 1.25
FEWEST_NEW_PICTURES = 8
QUIET_SECONDS = 10  # an early fit waits for an import to end...
PATIENCE_SECONDS = 300  # ...but not for ever; also the pause after a failure

log = logging.getLogger(__name__)


class Training:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._source = TrainingSource(context.database)
        self._snapshots = Snapshots(context.database)
        self._catalogs = CatalogStore(context.database)
        self._sweep = Sweep(context.database, self._catalogs)
        self._swept_reports = 0
        self._lease = Lease(context.database, "trainer", LEASE_SECONDS)
        self._census: Census | None = None
        self._changed_at = context.clock()
        self._swept_at = 0.0
        self._started_at = context.clock()
        self._failed_at = -math.inf
        metrics = context.metrics
        self._fits = metrics.counter("fits", "Model fits.", outcome="done")
        self._failures = metrics.counter("fits", "Model fits.", outcome="failed")
        self._seconds = metrics.gauge("fit_seconds", "How long the latest fit took.")
        self._seconds.set(math.nan)

    async def keep_lease(self) -> None:
        async with self._lease:
            await every(1, self._lease.hold)

    async def fit_if_due(self) -> None:
        if not await self._lease.hold():
            return
        models, census = await self._snapshots.overview(), await self._source.census()
        if census != self._census:
            self._census, self._changed_at = census, self._context.clock()
        latest = next(iter(models.snapshots), None)
        if models.requested > models.answered or self._is_due(latest, census):
            await self._snapshots.answer(models.requested, await self._fit(census))

    def _is_due(self, latest: Snapshot | None, census: Census) -> bool:
        now, settings = self._context.clock(), self._context.settings
        if now - self._failed_at < PATIENCE_SECONDS:
            return False
        # With no likes there is no model to fit, but an erased user's names must still be swept.
        age = abs(now - max(latest.trained_at if latest else self._started_at, self._swept_at))
        if latest is None:
            is_outgrown = census.listeners >= FEWEST_LISTENERS
            has_news = census.reports > 0
        else:
            is_outgrown = (
                census.listeners >= EARLY_AFTER_GROWTH * latest.listeners > 0
                or census.pictured >= EARLY_AFTER_GROWTH * max(latest.pictured, FEWEST_NEW_PICTURES)
                or census.catalog_version != latest.catalog_version
                or settings.descriptor != latest.descriptor
            )
            has_news = census.reports != latest.reports
        has_news &= census.reports != self._swept_reports or census.listeners > 0
        is_outgrown &= census.listeners > 0
        is_settled = now - self._changed_at >= QUIET_SECONDS or age >= PATIENCE_SECONDS
        return (is_outgrown and is_settled) or (has_news and age >= settings.train_every)

    async def _fit(self, census: Census) -> str:
        """Why it failed, or ''. After a failure the last good model goes on serving."""
        settings, started = self._context.settings, time.monotonic()
        try:
            await self._sweep.begin()
            data = await self._source.read()
            await self._sweep.end(data.usage, self._context.clock())
            self._swept_reports, self._swept_at = census.reports, self._context.clock()
            if not census.listeners:
                return "Nobody likes anything yet."
            catalog = await self._catalogs.current()
            artists = (await self._source.census()).artists
            facts = (await self._catalogs.tracks.facts()).copy()  # the store's changes in place
            arrays = await asyncio.to_thread(fit, data, catalog, artists, settings, facts)
        except PASSING_FAULTS:
            raise
        except Exception as error:
            log.exception("a fit failed")
            self._failures.inc()
            self._failed_at = self._context.clock()
            return f"{type(error).__name__}: {error}"
        snapshot = Snapshot(
            trained_at=self._context.clock(),
            seconds=round(time.monotonic() - started, 2),
            listeners=census.listeners,
            artists=artists,
            descriptor=settings.descriptor,
            reports=census.reports,
            catalog_version=catalog.version,
            pictured=census.pictured,
        )
        version = await self._snapshots.publish(arrays, snapshot)
        log.info("fitted a model", extra={"version": version, "seconds": snapshot.seconds})
        self._fits.inc()
        self._seconds.set(snapshot.seconds)
        return ""


async def build(context: Context) -> Service:
    training = Training(context)
    return Service(tasks=[training.keep_lease, partial(every, CHECK_SECONDS, training.fit_if_due)])
