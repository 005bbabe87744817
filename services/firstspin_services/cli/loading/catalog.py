"""`firstspin catalog`: loads a table or a music folder into the catalogue."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firstspin.errors import InputError
from firstspin_services.cli.output import JsonFlag, note, print_json, progress
from firstspin_services.cli.reading import with_read_options

if TYPE_CHECKING:
    from firstspin.readers import ReadOptions

EXAMPLES_SHOWN = 3

commands = typer.Typer()


@commands.command()
@with_read_options
def catalog(
    source: Annotated[Path, typer.Argument(metavar="FILE|FOLDER", help="A table, or music files.")],
    options: "ReadOptions",
    uri_prefix: Annotated[
        str | None,
        typer.Option(help="For a folder: where your player finds it, such as https://host/music."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the entries as JSON, and load nothing.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Load artists and their tracks, tags, cities and shows into a running system."""
    from firstspin.clients.catalog import catalog_entries, send_catalog
    from firstspin.clients.gateway import Client
    from firstspin.readers.catalog import read_catalog_table, read_music_folder

    if source.is_dir():
        with progress("Reading tags") as advance:
            read = read_music_folder(source, uri_prefix, advance)
    elif uri_prefix:
        raise InputError("--uri-prefix is for a folder; a table gives each track's `uri`.")
    else:
        read = read_catalog_table(source, options)
    if read.ignored_columns:
        note(f"Ignored columns: {', '.join(read.ignored_columns)}. --columns can give one a use.")
    for reason, names in read.skipped.items():
        examples = ", ".join(list(dict.fromkeys(names))[:EXAMPLES_SHOWN])
        note(f"Skipped {len(names):,} {reason}, such as {examples}")
    entries = catalog_entries(read.rows)
    if dry_run:
        print_json(entries)
        return

    counts = {
        "artists": len(entries),
        "with_city": sum(bool(entry.city) for entry in entries),
        "with_tags": sum(bool(entry.tags) for entry in entries),
        "tracks": sum(len(entry.tracks or ()) for entry in entries),
        "shows": sum(len(entry.shows or ()) for entry in entries),
    }
    with Client.from_environment() as client, progress("Tracks", counts["tracks"]) as advance:
        notes = send_catalog(client, entries, advance)
    for each in notes:
        note(each)
    if as_json:
        unread = {"ignored_columns": read.ignored_columns, "skipped": read.skipped}
        print_json(counts | unread | {"notes": notes})
    else:
        summary = "{artists:,} artists ({with_city:,} with a city, {with_tags:,} with tags)"
        print(f"Loaded {summary}, {{tracks:,}} tracks and {{shows:,}} shows.".format_map(counts))
