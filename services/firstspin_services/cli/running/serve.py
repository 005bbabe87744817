"""`up` and `run`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firstspin.errors import InputError

if TYPE_CHECKING:
    from firstspin_services.runner.embedded import System

commands = typer.Typer()


@commands.command()
def up(
    data: Annotated[Path | None, typer.Option(help="The data folder.", metavar="DIR")] = None,
    port: Annotated[int | None, typer.Option(help="8000 by default; 0 picks a free one.")] = None,
) -> None:
    """Start every service, with Redis, on this machine."""
    import asyncio

    from firstspin.settings import Settings
    from firstspin.telemetry import configure_logging
    from firstspin_services.runner.process import run_until_stopped

    settings = Settings.read(data=data, port=port)
    configure_logging(settings.log_level)

    async def main() -> None:
        from firstspin_services.runner.embedded import embedded

        async with embedded(settings) as system:
            announce(system)
            await asyncio.Future()

    run_until_stopped(main())


def announce(system: "System") -> None:
    # A key that the operator set is not ours to print, and none belongs in a log file.
    is_own_key = system.key == system.folder.stored_key()
    # A browser never sends a fragment.
    fragment = f"#key={system.key}" if is_own_key and sys.stdout.isatty() else ""
    print(f"firstspin is ready at {system.url}")
    print(f"  Console    {system.url}/{fragment}")
    if is_own_key:
        print(f"  Key        in {system.folder.key_file}")
    print(f"  API docs   {system.url}/docs")
    print(f"  Commands   export FIRSTSPIN_DATA={shlex.quote(str(system.folder.path))}")
    print("Ctrl-C stops it.", flush=True)


@commands.command()
def run(
    services: Annotated[list[str], typer.Argument(metavar="SERVICE...")],
    port: Annotated[
        int | None, typer.Option(help="For health and metrics. Only the gateway has a default.")
    ] = None,
    socket_path: Annotated[Path | None, typer.Option("--socket", hidden=True)] = None,
) -> None:
    """Run gateway, descriptor, neighbor, recommender, listening, trainer or monitor."""
    import asyncio
    import socket

    from firstspin.settings import Settings
    from firstspin.telemetry import configure_logging
    from firstspin_services.runner.process import run_until_stopped

    settings = Settings.read(port=port)
    configure_logging(settings.log_level)

    async def main() -> None:
        from firstspin.service import SERVICES
        from firstspin_services.runner.host import hosting
        from firstspin_services.runner.probes import listen

        if unknown := [name for name in services if name not in SERVICES]:
            raise InputError(f"There is no service {unknown[0]!r}: use {', '.join(SERVICES)}.")
        listener = None
        if socket_path:
            socket_path.unlink(missing_ok=True)
            listener = socket.socket(socket.AF_UNIX)
            listener.bind(str(socket_path))
        elif port is not None or "gateway" in services:
            listener = listen(settings.host, settings.port)
        async with hosting(list(dict.fromkeys(services)), settings, listener):
            await asyncio.Future()

    run_until_stopped(main(), uses_kafka=bool(settings.kafka_brokers))
