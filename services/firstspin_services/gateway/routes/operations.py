"""For operators: the state of the services, dead letters, and which model is served."""

import asyncio

import msgspec
from fastapi import FastAPI, HTTPException, Response

from firstspin.errors import UnavailableError
from firstspin.events import DeadLetter
from firstspin.service import SERVICES
from firstspin.store.listeners.community import Mode
from firstspin.store.models.snapshots import ModelList, Snapshots
from firstspin.store.transport.health import Heartbeats
from firstspin_services.gateway.messages import Count, documented, json_response
from firstspin_services.gateway.state import Gateway

POLL_SECONDS = 0.05
SWAP_SECONDS = 120
SERVERS = ("gateway", "recommender")


class ServiceStatus(msgspec.Struct):
    service: str
    replicas: int
    ready: bool
    lag: int | None
    model: int | None


class Status(msgspec.Struct):
    ready: bool
    mode: Mode
    listeners: int  # who have a like
    artists: int
    outdated_avatars: int  # described by another descriptor, and not used until described again
    dead_letters: int
    services: list[ServiceStatus]


class DeadLetterList(msgspec.Struct):
    total: int
    items: list[DeadLetter]


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    heartbeats, snapshots = (
        Heartbeats(gateway.context.database),
        Snapshots(gateway.context.database),
    )

    @app.get("/v1/status", **documented(ok=Status))
    async def status() -> Response:
        """Every service's health, lag and model."""
        alive, services = await heartbeats.current(), []
        for name in SERVICES:
            replicas = [beat for beat in alive if beat.service == name]
            services.append(
                ServiceStatus(
                    service=name,
                    replicas=len(replicas),
                    ready=any(beat.ready for beat in replicas),
                    lag=max((beat.lag for beat in replicas), default=None),
                    model=min((beat.model for beat in replicas if beat.model), default=None),
                )
            )
        situation = await gateway.serving.listeners.community.situation()
        return json_response(
            Status(
                ready=all(service.ready for service in services),
                mode=situation.mode,
                listeners=situation.community.listeners,
                artists=await gateway.serving.listeners.artist_names.count(),
                outdated_avatars=await gateway.avatars.count_outdated(),
                dead_letters=(await gateway.dead_letters.latest(1))[0],
                services=services,
            )
        )

    @app.get("/v1/dead-letters", **documented(ok=DeadLetterList))
    async def dead_letters(n: Count = 50) -> Response:
        """The latest records that could not be processed, and why."""
        return json_response(DeadLetterList(*await gateway.dead_letters.latest(n)))

    @app.get("/v1/models", **documented(ok=ModelList))
    async def models() -> Response:
        """The trained snapshots, and which is served."""
        return json_response(await snapshots.overview())

    @app.post("/v1/models", **documented(ok=ModelList))
    async def train() -> Response:
        """Refit, and answer once the new model is served, or kept back by a pin."""
        request = await snapshots.request_fit()
        while (overview := await snapshots.overview()).answered < request:
            if not any(beat.service == "trainer" for beat in await heartbeats.current()):
                raise UnavailableError("The trainer is not running.")
            await asyncio.sleep(POLL_SECONDS)
        if overview.failure:
            raise HTTPException(
                409, f"The fit failed, and the model is unchanged: {overview.failure}"
            )
        return await once_served()

    @app.put("/v1/models/pinned/{version}", **documented(ok=ModelList))
    async def pin_model(version: int) -> Response:
        """Serve this version, whatever is fitted later."""
        await snapshots.pin(version)
        return await once_served()

    @app.delete("/v1/models/pinned", **documented(ok=ModelList))
    async def unpin_model() -> Response:
        """Serve the newest version again."""
        await snapshots.unpin()
        return await once_served()

    @app.post("/v1/models/rollback", **documented(ok=ModelList))
    async def roll_back_model() -> Response:
        """Pin the version before the one being served."""
        overview = await snapshots.overview()
        earlier = [s.version for s in overview.snapshots if s.version < (overview.serving or 0)]
        if not earlier:
            raise HTTPException(409, "There is no earlier model.")
        return await pin_model(max(earlier))

    async def once_served() -> Response:
        async def all_serve_it() -> None:
            while True:
                wanted = (await snapshots.overview()).serving
                beats = [beat for beat in await heartbeats.current() if beat.service in SERVERS]
                if all(beat.model == wanted for beat in beats):
                    return
                await asyncio.sleep(POLL_SECONDS)

        try:
            await asyncio.wait_for(all_serve_it(), SWAP_SECONDS)
        except TimeoutError:
            raise UnavailableError("Some replica has not loaded the model; see its log.") from None
        return await models()
