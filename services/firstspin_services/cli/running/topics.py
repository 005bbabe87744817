"""`topics`."""

from typing import Annotated, Any

import typer

from firstspin_services.cli.output import JsonFlag, note, print_json, print_table

commands = typer.Typer()


@commands.command()
def topics(
    create: Annotated[bool, typer.Option("--create", help="Create the missing ones.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show firstspin's topics on Kafka. Exits with 1 if any is missing."""
    import asyncio

    found = asyncio.run(_survey(create))
    if as_json:
        print_json(found)
    else:
        rows = [
            (each["topic"], each["state"], each["partitions"], each["records"]) for each in found
        ]
        print_table(["Topic", "State", "Partitions", "Records"], rows)
    if any(each["state"] == "missing" for each in found):
        note("Some topics are missing: run `firstspin topics --create`.")
        raise typer.Exit(1)


async def _survey(create: bool) -> list[dict[str, Any]]:
    from firstspin.bus.kafka.brokers import open_brokers
    from firstspin.bus.kafka.connection import Connection
    from firstspin.settings import Settings
    from firstspin.settings.kafka import KafkaSettings

    async with open_brokers(Connection(Settings.read(), KafkaSettings.read())) as brokers:
        created = await brokers.create_own_topics() if create else []
        extents = await brokers.extents(brokers.own_topics)
    found = []
    for name in brokers.own_topics:
        sizes = [each.end - each.start for (topic, _), each in extents.items() if topic == name]
        state = "created" if name in created else "exists" if sizes else "missing"
        found.append(
            {"topic": name, "state": state, "partitions": len(sizes), "records": sum(sizes)}
        )
    return found
