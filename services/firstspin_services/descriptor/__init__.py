"""The descriptor service: pictures in, descriptors out."""

import asyncio
from functools import partial

from firstspin import pictures
from firstspin.arrays import Codes, Pixels
from firstspin.bus import Batch, Record, Subscription
from firstspin.errors import InputError
from firstspin.events import (
    AVATAR_UPLOADED,
    DESCRIPTOR_COMPUTED,
    AvatarUploaded,
    DescriptorComputed,
)
from firstspin.listens import check_name
from firstspin.retry import every
from firstspin.service import Context, Service
from firstspin.store.avatars.pictures import Avatars, Described, blank_pixels
from firstspin.store.transport.topics import Outgoing
from firstspin_services.descriptor.picture_store import fetch_picture
from firstspin_services.descriptor.renewing import Renewing


def _announce(user: str, version: int, backfill: bool) -> Outgoing:
    return Outgoing(DESCRIPTOR_COMPUTED, user, DescriptorComputed(user, version, backfill))


class Describing:
    def __init__(self, context: Context) -> None:
        self._settings = context.settings
        self._clock = context.clock
        self._mailbox = context.mailbox
        self._avatars = Avatars(context.database)
        self._descriptor = pictures.descriptor(context.settings.descriptor)

    async def warm_up(self) -> None:
        """Compile or download now, and not while a listener waits."""
        await asyncio.to_thread(self._descriptor.describe, blank_pixels())

    async def describe(self, batch: Batch[AvatarUploaded]) -> None:
        for event, record in zip(batch.events, batch.records, strict=True):
            user = str(event.user)
            version, pixels = await self._picture(event, record)
            if pixels is not None:
                if self._settings.descriptor == "cs":  # as quick as the trip to a thread
                    codes, thumbnail = self._summarise(pixels)
                else:
                    codes, thumbnail = await asyncio.to_thread(self._summarise, pixels)
                announce = partial(_announce, backfill=event.backfill)
                described = Described(version, codes, thumbnail)
                await self._avatars.save(user, described, self._clock(), announce)
            if event.reply_to:
                await self._mailbox.reply(event.reply_to)

    async def _picture(self, event: AvatarUploaded, record: Record) -> tuple[int, Pixels | None]:
        settings = self._settings
        check_name("user", event.user, settings.max_name_length)
        if event.picture is not None:
            data = event.picture
        elif event.key is not None:
            data = await fetch_picture(event.key, settings)
        elif event.version is not None:
            return event.version, await self._avatars.staged(str(event.user), event.version)
        else:
            raise InputError("The event has neither `picture` nor `key`.")
        pixels = await asyncio.to_thread(
            pictures.decode,
            data,
            max_bytes=settings.max_picture_bytes,
            max_pixels=settings.max_picture_pixels,
        )
        # A producer whose clock runs ahead must not shut out the pictures that follow.
        return round(min(record.at, self._clock()) * 1000), pixels

    def _summarise(self, pixels: Pixels) -> tuple[Codes | None, bytes]:
        codes = None if pictures.is_flat(pixels) else self._descriptor.describe(pixels)
        return codes, pictures.thumbnail(pixels) if self._settings.keep_thumbnails else b""


async def build(context: Context) -> Service:
    describing = Describing(context)
    await describing.warm_up()
    return Service(
        subscriptions=[Subscription(AVATAR_UPLOADED, describing.describe)],
        gives=[DESCRIPTOR_COMPUTED],
        tasks=[partial(every, 2, Renewing(context).renew_if_due)],
    )
