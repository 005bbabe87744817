"""Embedded mode: Redis and every service, under one supervisor that is also the gateway."""

import asyncio
import logging
import os
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from pydantic import SecretStr

from firstspin.data_folder import DataFolder
from firstspin.errors import InputError
from firstspin.settings import Settings
from firstspin.store import Database, connect
from firstspin.store.backup import upgrade
from firstspin.store.database import ImportingError
from firstspin.store.transport.health import Heartbeats
from firstspin_services.runner.children import Child, kept_running, started
from firstspin_services.runner.embedded_redis import PERSISTENCE, redis_server, socket_folder
from firstspin_services.runner.host import hosting
from firstspin_services.runner.probes import Sibling, listen

# The services that turn a picture into a list share a process, so that neither an import nor a fit
# holds them up.
PROCESSES = (("descriptor", "neighbor", "recommender"), ("listening", "monitor"), ("trainer",))

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class System:
    url: str
    key: str
    folder: DataFolder


@asynccontextmanager
async def embedded(settings: Settings) -> AsyncIterator[System]:
    """Yields once every service is ready or, after a cut-off import, once another can begin."""
    if settings.kafka_brokers:
        raise InputError("`up` does not use Kafka: unset FIRSTSPIN_KAFKA_BROKERS, or use `run`.")
    folder = DataFolder(settings.data.expanduser().absolute())
    async with AsyncExitStack() as stack:
        lock = stack.enter_context(folder.locked())
        listener = stack.enter_context(listen(settings.host, settings.port))
        key = settings.api_key or SecretStr(folder.key())
        own_redis_url = ""
        if settings.redis_url is None:
            server = redis_server(folder.path / "redis", PERSISTENCE, inherits=[lock])
            own_redis_url = await stack.enter_async_context(server)
            aof_folder = folder.path / "redis" / "appendonlydir"
            settings = settings.model_copy(update={"aof_folder": aof_folder})
        redis_url = settings.redis_url or SecretStr(own_redis_url)
        settings = settings.model_copy(
            update={"data": folder.path, "api_key": key, "redis_url": redis_url}
        )
        if own_redis_url:  # the folder's lock shows that no earlier version is using it
            async with connect(settings, opened=False) as database:
                await upgrade(database)
        async with connect(settings) as database:
            await Heartbeats(database).forget_all()
            awaits_import = await _awaits_import(database)

        sockets = stack.enter_context(socket_folder())
        siblings = [Sibling(services, sockets / services[0]) for services in PROCESSES]
        children = [_child(sibling, settings) for sibling in siblings]
        await stack.enter_async_context(started(*children))
        probes = await stack.enter_async_context(hosting(["gateway"], settings, listener, siblings))
        url = _url_of(listener)
        folder.record_addresses(url, own_redis_url)
        while not awaits_import and not all((await probes.readiness()).values()):
            for child in children:
                await child.check_started()
            await asyncio.sleep(0.05)
        async with kept_running(*children):
            yield System(url, key.get_secret_value(), folder)


async def _awaits_import(database: Database) -> bool:
    try:
        await database.check_not_importing()
    except ImportingError as error:
        log.warning("%s Nothing is served until `firstspin import` is run again.", error)
        return True
    return False


def _child(sibling: Sibling, settings: Settings) -> Child:
    command = [sys.executable, "-P", "-m", "firstspin_services.cli", "run", *sibling.services]
    command += ["--socket", str(sibling.socket_path)]
    if "trainer" in sibling.services:
        # Lists come first. At 19, a busy machine would leave it too little time for its heartbeat.
        command = ["nice", "-n", "10", *command]
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name.removeprefix("FIRSTSPIN_").lower() not in Settings.model_fields
        or not name.startswith("FIRSTSPIN_")
    }
    own = {
        f"FIRSTSPIN_{name.upper()}": str(
            value.get_secret_value() if isinstance(value, SecretStr) else value
        )
        for name, value in settings
        if value is not None
    }
    return Child(" and ".join(sibling.services), command, inherited | own)


def _url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
