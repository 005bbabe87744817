"""`replay`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firstspin.errors import InputError
from firstspin_services.cli.output import JsonFlag, note, print_json, progress
from firstspin_services.cli.reading import with_read_options

if TYPE_CHECKING:
    from firstspin.readers import ReadOptions

commands = typer.Typer()


@commands.command()
@with_read_options
def replay(
    options: "ReadOptions",
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...")] = None,
    avatars: Annotated[
        Path | None, typer.Option(help="Pictures named <user>.<ext>.", metavar="DIR")
    ] = None,
    groups: Annotated[Path | None, typer.Option(help="user,group", metavar="FILE")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Send history through a running system, and return once it is applied."""
    from firstspin.clients import backfill
    from firstspin.clients.gateway import Client
    from firstspin.pictures import picture_files
    from firstspin.readers import read, read_groups

    if not (files or avatars or groups):
        raise InputError("Give a file of listens or totals, --avatars or --groups.")
    # Everything is read before anything is sent, so that a bad file changes nothing.
    histories = [read(file, options) for file in files or ()]
    summaries = [history.check() for history in histories]
    pictures = picture_files(avatars) if avatars else {}
    group_of = read_groups(groups) if groups else {}

    with Client.from_environment() as client:
        client.call("PATCH", "/v1/users", json=[])  # fails early if the key cannot write
        for history, summary in zip(histories, summaries, strict=True):
            with progress("Listening", summary.rows) as advance:
                backfill.send_history(client, history, advance)
        details = [{"user": user, "group": group} for user, group in group_of.items()]
        backfill.send_in_parts(client, "PATCH", "/v1/users", details)
        refused = {}
        if pictures:
            with progress("Pictures", len(pictures)) as advance:
                refused = backfill.send_avatars(client, pictures, advance)

    skipped = Counter[str]()
    for summary in summaries:
        skipped.update(summary.skipped)
        for reason, count in summary.skipped.items():
            note(f"Skipped {count:,}: {summary.skipped.describe(reason)}")
    for file, reason in refused.items():
        skipped["bad picture"] += 1
        note(f"Skipped {file}: {reason}")
    sent = {
        "listens": sum(summary.listens for summary in summaries),
        "totals": sum(summary.totals for summary in summaries),
        "avatars": len(pictures) - len(refused),
        "groups": len(group_of),
    }
    if as_json:
        print_json(sent | {"skipped": skipped})
    else:
        print(
            f"Applied {', '.join(f'{n:,} {what}' for what, n in sent.items() if n) or 'nothing'}."
        )
