"""`catalog`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firstspin_services.cli.output import JsonFlag, print_json
from firstspin_services.cli.reading import with_read_options

if TYPE_CHECKING:
    from firstspin.readers import ReadOptions

commands = typer.Typer()


@commands.command()
@with_read_options
def catalog(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    options: "ReadOptions",
    as_json: JsonFlag = False,
) -> None:
    """Load artists' cities, tags, tracks and shows into a running system."""
    from firstspin.clients.backfill import send_in_parts
    from firstspin.clients.catalog import catalog_entries
    from firstspin.clients.gateway import Client
    from firstspin.readers.catalog import read_catalog

    entries = catalog_entries(read_catalog(file, options))
    with Client.from_environment() as client:
        send_in_parts(client, "POST", "/v1/catalog", entries)
    counts = {
        "artists": len(entries),
        "with_city": sum(bool(entry.city) for entry in entries),
        "with_tags": sum(bool(entry.tags) for entry in entries),
        "shows": sum(len(entry.shows or ()) for entry in entries),
    }
    if as_json:
        print_json(counts)
    else:
        summary = "{artists:,} artists ({with_city:,} with a city, {with_tags:,} with tags)"
        print(f"Loaded {summary} and {{shows:,}} shows.".format_map(counts))
