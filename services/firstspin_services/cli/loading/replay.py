"""`replay`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firstspin.errors import InputError
from firstspin_services.cli.output import JsonFlag, note, print_json, progress
from firstspin_services.cli.reading import with_read_options

if TYPE_CHECKING:
    from firstspin.clients.gateway import Client
    from firstspin.clients.paced import Replay
    from firstspin.readers import History, ReadOptions

commands = typer.Typer()

STEP_SECONDS = 0.25  # the longest that --speed gathers listens before it sends them


@commands.command()
@with_read_options
def replay(
    options: "ReadOptions",
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...")] = None,
    avatars: Annotated[
        Path | None, typer.Option(help="Pictures named <user>.<ext>.", metavar="DIR")
    ] = None,
    groups: Annotated[Path | None, typer.Option(help="user,group", metavar="FILE")] = None,
    speed: Annotated[
        float | None,
        typer.Option(
            help="Play the log as if it were live, X times as fast, and score lists.", metavar="X"
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Send history through a running system, and return once it is applied."""
    from firstspin.clients import backfill
    from firstspin.clients.gateway import Client
    from firstspin.pictures import picture_files
    from firstspin.readers import read, read_groups

    if not (files or avatars or groups):
        raise InputError("Give a file of listens or totals, --avatars or --groups.")
    if speed is not None and not (files and speed > 0):
        raise InputError("--speed takes a number above 0, and a file of listens that have times.")
    # Everything is read before anything is sent, so that a bad file changes nothing.
    histories = [read(file, options) for file in files or ()]
    summaries = [history.check() for history in histories]
    pictures = picture_files(avatars) if avatars else {}
    group_of = read_groups(groups) if groups else {}

    with Client.from_environment() as client:
        client.call("PATCH", "/v1/users", json=[])  # fails early if the key cannot write
        unsent, refused, lists = pictures, dict[Path, str](), 0
        if speed:
            played = _play(client, histories, pictures, speed)
            unsent, refused, lists = played.unsent_avatars, played.refused_avatars, played.lists
        else:
            for history, summary in zip(histories, summaries, strict=True):
                with progress("Listening", summary.rows) as advance:
                    backfill.send_history(client, history, advance)
        details = [{"user": user, "group": group} for user, group in group_of.items()]
        backfill.send_in_parts(client, "PATCH", "/v1/users?backfill=true", details)
        if unsent:
            with progress("Pictures", len(unsent)) as advance:
                refused |= backfill.send_avatars(client, unsent, advance)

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
    if speed:
        sent["lists"] = lists
    if as_json:
        print_json(sent | {"skipped": skipped})
    else:
        print(
            f"Applied {', '.join(f'{n:,} {what}' for what, n in sent.items() if n) or 'nothing'}."
        )


def _play(
    client: "Client", histories: "list[History]", pictures: dict[str, Path], speed: float
) -> "Replay":
    from firstspin.clients import backfill
    from firstspin.clients.paced import Replay
    from firstspin.evaluation.replay.log import sorted_log, steps
    from firstspin.preferences import mark
    from firstspin.settings import Settings
    from firstspin.settings.monitor import MonitorSettings

    period, train_every = MonitorSettings.read().discovery_window, Settings.read().train_every
    played = Replay(client, f"{mark(' '.join(each.digest for each in histories)):x}", pictures)
    with sorted_log(*histories) as log, progress("Listening", log.listens) as advance:
        script = steps(log.frames(), period, train_every, longest=STEP_SECONDS * speed)
        played.play(script, log.end, speed, advance)
    if log.left_out:
        note(f"{log.left_out:,} rows are totals or have no time, and follow as a backfill.")
        for history in histories:  # what has been sent counts only once
            backfill.send_history(client, history, lambda _: None)
    return played
