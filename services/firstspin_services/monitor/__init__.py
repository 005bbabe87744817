"""The monitor service: scores served lists on what their users did next, and watches the radio.

All of its state is in Redis. Every replica takes in events and exports the figures, and the one
that holds the lease closes windows.
"""

import asyncio
from functools import partial

from firstspin.bus import Subscription
from firstspin.events import PREFERENCES_CHANGED, RECOMMENDATIONS_SERVED, USER_DELETED
from firstspin.retry import every
from firstspin.service import Context, Service
from firstspin.settings.monitor import MonitorSettings
from firstspin_services.monitor.exporting import Exporting
from firstspin_services.monitor.scoring import Scoring
from firstspin_services.monitor.watching import Watching

CHECK_SECONDS = 0.5


async def build(context: Context) -> Service:
    settings = MonitorSettings.read()
    watching, exporting = Watching(context, settings), Exporting(context)
    await exporting.refresh()
    answering = asyncio.Event()
    return Service(
        subscriptions=[
            Subscription(RECOMMENDATIONS_SERVED, watching.served),
            Subscription(PREFERENCES_CHANGED, watching.listened),
            Subscription(USER_DELETED, watching.deleted),
        ],
        tasks=[
            partial(context.mailbox.answer, "monitor", watching.replayed, answering),
            partial(Scoring(context, settings).run, CHECK_SECONDS),
            partial(every, CHECK_SECONDS, exporting.refresh),
        ],
        is_ready=answering.is_set,
    )
