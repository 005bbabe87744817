"""After a change of descriptor, describes the avatars again from their thumbnails."""

import asyncio
import logging

from firstspin import pictures
from firstspin.events import DESCRIPTOR_COMPUTED, DescriptorComputed
from firstspin.service import Context
from firstspin.store.avatars.pictures import Avatars, Described, Outdated
from firstspin.store.transport.leases import Lease
from firstspin.store.transport.topics import Outgoing

LEASE_SECONDS = 30

log = logging.getLogger(__name__)


def _announce(user: str, version: int) -> Outgoing:
    return Outgoing(DESCRIPTOR_COMPUTED, user, DescriptorComputed(user, version, backfill=True))


class Renewing:
    def __init__(self, context: Context) -> None:
        self._clock = context.clock
        self._avatars = Avatars(context.database)
        self._lease = Lease(context.database, "renewing", LEASE_SECONDS)
        self._descriptor = pictures.descriptor(context.settings.descriptor)
        self._without_thumbnail = 0
        self._outdated = context.metrics.gauge(
            "outdated_avatars", "Avatars that another descriptor described, and so are not used."
        )

    async def renew_if_due(self) -> None:
        self._outdated.set(outdated := await self._avatars.count_outdated())
        self._without_thumbnail = min(self._without_thumbnail, outdated)
        if outdated == self._without_thumbnail or not await self._lease.hold():
            return
        without_thumbnail = 0
        async with self._lease:
            async for picture in self._avatars.outdated():
                if not await self._lease.hold():
                    return
                if picture.thumbnail:
                    described = await asyncio.to_thread(self._describe, picture)
                    await self._avatars.save(picture.user, described, self._clock(), _announce)
                without_thumbnail += not picture.thumbnail
        if without_thumbnail:
            log.warning("avatars must be uploaded again", extra={"avatars": without_thumbnail})
        self._without_thumbnail = without_thumbnail

    def _describe(self, picture: Outdated) -> Described:
        pixels = pictures.decode(picture.thumbnail)
        codes = None if pictures.is_flat(pixels) else self._descriptor.describe(pixels)
        return Described(picture.version, codes, picture.thumbnail)
