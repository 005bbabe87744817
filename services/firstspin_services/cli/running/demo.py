"""`firstspin demo`: a temporary system with a simulated community."""

import tempfile
from typing import Annotated

import typer

from firstspin.errors import InputError
from firstspin_services.cli.output import note
from firstspin_services.cli.running.serve import announce

commands = typer.Typer()

FEWEST_FOR_DRIFT = 2_000  # listeners


@commands.command()
def demo(
    exit_after: Annotated[bool, typer.Option("--exit", help="Stop instead of staying up.")] = False,
    drift: Annotated[
        bool, typer.Option("--drift", help="Let tastes shift, until the alarm fires.")
    ] = False,
    listeners: Annotated[int, typer.Option(min=100, help="The community's size.")] = 3000,
    port: Annotated[
        int | None, typer.Option(help="By default 8000, or any if it is taken.")
    ] = None,
) -> None:
    """Start with a simulated community, and show some cold starts. Nothing is kept."""
    import asyncio

    from firstspin.settings import Settings
    from firstspin.telemetry import configure_logging
    from firstspin_services.runner.process import run_until_stopped

    if drift and listeners < FEWEST_FOR_DRIFT:
        raise InputError(f"--drift needs at least {FEWEST_FOR_DRIFT:,} listeners.")

    async def main(settings: Settings) -> None:
        from firstspin.clients.gateway import Client
        from firstspin_services.cli.running.demo_steps import community as steps
        from firstspin_services.cli.running.demo_steps.drift import SimulatedPast
        from firstspin_services.runner.embedded import embedded

        note("Starting. The first run compiles its kernels, which takes a little while.")
        async with embedded(settings) as system:
            with Client(system.url, system.key) as client:
                community = await asyncio.to_thread(
                    steps.load_community, client, listeners, settings.data / "simulated"
                )
                await asyncio.to_thread(steps.show_cold_starts, client, community)
                await asyncio.to_thread(steps.show_next_tracks, client, community)
                past = SimulatedPast(client, community)
                if drift:
                    await asyncio.to_thread(past.show_drift, not exit_after)
                if not exit_after:
                    announce(system)
                    if not drift:  # so that the console and the dashboards have figures to show
                        await asyncio.to_thread(past.listen_as_usual)
                    await asyncio.Future()

    with tempfile.TemporaryDirectory(prefix="firstspin-demo-") as folder:
        settings = Settings.read(data=folder, port=port, log_level="warning")
        # Invented listeners must never reach the operator's own servers.
        own: dict[str, object] = {"redis_url": None, "kafka_brokers": None, "demo": True}
        if port is None and not _is_free(settings.host, settings.port):
            own["port"] = 0
        configure_logging(settings.log_level)
        run_until_stopped(main(settings.model_copy(update=own)))


def _is_free(host: str, port: int) -> bool:
    from firstspin_services.runner.probes import listen

    try:
        listen(host, port).close()
    except InputError:
        return False
    return True
