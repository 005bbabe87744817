"""For operators: how good the lists are, the switch to fall back on, and lists for a replay."""

from typing import Annotated

import msgspec
from fastapi import FastAPI, Request, Response

from firstspin.evaluation.live.quality import Quality
from firstspin.listens import Time, check_name, checked_time
from firstspin.serving import Options
from firstspin.store.listeners.community import Mode
from firstspin.store.monitor.state import Reading, Summaries
from firstspin_services.gateway.messages import documented, json_response, read_json
from firstspin_services.gateway.state import Gateway


class Switch(msgspec.Struct):
    mode: Mode


class Visit(msgspec.Struct):
    user: str
    at: Time


class ReplayStep(msgspec.Struct):
    replay: Annotated[str, msgspec.Meta(min_length=1, max_length=100)]  # names the log
    clock: Time  # every listen before it has been applied
    visits: Annotated[list[Visit], msgspec.Meta(max_length=1000)] = []


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    context, serving, settings = gateway.context, gateway.serving, gateway.settings
    summaries = Summaries(context.database)

    @app.get("/v1/quality", **documented(ok=Quality))
    async def quality() -> Response:
        """How the lists and the radio are doing, and whether they are getting worse."""
        return json_response(msgspec.json.decode(await summaries.read() or b"{}", type=Quality))

    @app.get("/v1/mode", **documented(ok=Switch))
    async def mode() -> Response:
        """What lists are made from."""
        return json_response({"mode": await summaries.mode()})

    @app.put("/v1/mode", **documented(Switch, ok=Switch))
    async def set_mode(request: Request) -> Response:
        """From the next read on: serve the chart, stop using pictures, or go back to normal."""
        switch = await read_json(request, Switch, settings)
        await serving.listeners.community.set_mode(switch.mode)
        return json_response(switch)

    @app.post("/v1/replay/lists", **documented(ReplayStep, no_content=None))
    async def serve_replayed_lists(request: Request) -> None:
        """Serve users at moments on a log's clock, and answer once the monitor has the lists."""
        step, now = await read_json(request, ReplayStep, settings), context.clock()
        reading, lists = Reading(step.replay, checked_time(step.clock, now)), []
        for visit in step.visits:
            check_name("user", visit.user, settings.max_name_length)
            listener = await serving.listener(visit.user)
            listing = await serving.recommend(visit.user, listener, Options())
            lists.append(listing.served(visit.user, checked_time(visit.at, now)))
        message = msgspec.msgpack.encode((reading, lists))
        await context.mailbox.ask("monitor", message, settings.wait_timeout)
