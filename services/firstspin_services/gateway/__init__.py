"""The gateway service: the HTTP API."""

import asyncio
from functools import partial

from firstspin import pictures
from firstspin.bus import Batch, Subscription
from firstspin.events import (
    AVATAR_UPLOADED,
    DEAD_LETTERS,
    LISTENING_EVENTS,
    RECOMMENDATIONS_READY,
    RECOMMENDATIONS_SERVED,
    USER_DELETED,
    DeadLetter,
    UserDeleted,
)
from firstspin.retry import every
from firstspin.service import Context, Service
from firstspin.store.avatars.pictures import blank_pixels
from firstspin.store.listeners import posting
from firstspin_services.gateway.app import create_app
from firstspin_services.gateway.housekeeping import Housekeeping
from firstspin_services.gateway.state import Gateway

REMEMBER_SECONDS = 60  # so that what an erased user had leaves memory too


async def build(context: Context) -> Service:
    gateway = Gateway(context)
    app = create_app(gateway)
    await gateway.serving.model.warm_up()
    await asyncio.to_thread(_warm_up, context.settings.descriptor)

    async def file_dead_letters(batch: Batch[DeadLetter]) -> None:
        await gateway.dead_letters.add(batch.events)

    async def erase_again(batch: Batch[UserDeleted]) -> None:
        """Does nothing, unless Redis was restored from a backup older than the erasure."""
        for event in batch.events:
            await gateway.eraser.erase(event.user, event.at, is_repeat=True)

    async def forget() -> None:
        await gateway.lists.forget()
        gateway.serving.listeners.logs.forget()

    return Service(
        subscriptions=[
            Subscription(RECOMMENDATIONS_READY, gateway.fresh_lists.announce, broadcast=True),
            Subscription(DEAD_LETTERS, file_dead_letters),
            Subscription(USER_DELETED, erase_again),
        ],
        gives=[AVATAR_UPLOADED, LISTENING_EVENTS, RECOMMENDATIONS_SERVED, USER_DELETED],
        tasks=[
            gateway.serving.model.follow,
            gateway.lists.served.run,
            partial(every, REMEMBER_SECONDS, forget),
            partial(every, 0.25, gateway.measure_backlog),
            *Housekeeping(context).tasks(),
        ],
        model_version=lambda: gateway.serving.model.version,
        app=app,
    )


def _warm_up(descriptor: str) -> None:
    pictures.descriptor(descriptor).describe(blank_pixels())
    pictures.palette(blank_pixels())
    posting.warm_up()
