"""The gateway service: the HTTP API."""

from functools import partial

from firstspin.bus import Batch, Subscription
from firstspin.events import DEAD_LETTERS, RECOMMENDATIONS_READY, DeadLetter
from firstspin.retry import every
from firstspin.service import Context, Service
from firstspin_services.gateway.app import create_app
from firstspin_services.gateway.housekeeping import Housekeeping
from firstspin_services.gateway.state import Gateway


async def build(context: Context) -> Service:
    gateway = Gateway(context)
    app = create_app(gateway)
    await gateway.serving.model.warm_up()

    async def file_dead_letters(batch: Batch[DeadLetter]) -> None:
        await gateway.dead_letters.add(batch.events)

    return Service(
        subscriptions=[
            Subscription(RECOMMENDATIONS_READY, gateway.fresh_lists.announce, broadcast=True),
            Subscription(DEAD_LETTERS, file_dead_letters),
        ],
        tasks=[
            gateway.serving.model.follow,
            gateway.served.run,
            partial(every, 0.25, gateway.measure_backlog),
            partial(every, 5, Housekeeping(context).erase),
        ],
        model_version=lambda: gateway.serving.model.version,
        app=app,
    )
