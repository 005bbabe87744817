"""`firstspin replay`: loads recorded history into a running system."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from firstspin.errors import InputError
from firstspin_services.cli.output import JsonFlag, note, print_json, progress
from firstspin_services.cli.reading import with_read_options

if TYPE_CHECKING:
    from firstspin.clients.backfill import SendSummary
    from firstspin.clients.gateway import Client
    from firstspin.clients.imports.plans import ImportPlan
    from firstspin.clients.paced import Replay
    from firstspin.readers import ReadOptions

commands = typer.Typer()

KINDS = ("listens", "skips", "totals", "avatars", "groups")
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
    new: Annotated[
        bool, typer.Option("--new", help="Count every row, even if an earlier file had it too.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Send history through a running system, and return once it is applied."""
    from firstspin.clients.backfill import Sender
    from firstspin.clients.gateway import Client
    from firstspin.clients.imports.plans import ImportPlan, imports_of
    from firstspin.pictures import picture_files
    from firstspin.readers import read_groups, read_together

    if not (files or avatars or groups):
        raise InputError("Give a file of listens or totals, --avatars or --groups.")
    if speed is not None and not (files and speed > 0):
        raise InputError("--speed takes a number above 0, and a file of listens that have times.")
    # Everything is read before anything is sent, so that a bad file changes nothing.
    histories = read_together(files or (), options)
    pictures = picture_files(avatars) if avatars else {}
    group_of = read_groups(groups) if groups else {}

    with Client.from_environment() as client:
        client.call("PATCH", "/v1/users", json=[])  # fails early if the key cannot write
        imports, sender = imports_of(client), Sender(client)
        plans = [ImportPlan(client, history, imports, new) for history in histories]
        if speed and any(plan.rows for plan in plans):
            played = _play(client, plans, pictures, speed)
            sender, pictures = played.sender, played.unsent_avatars
        else:
            for plan in plans:
                with plan.recorded(), progress("Listening", plan.rows) as advance:
                    sender.send(plan.batches(), advance)
        sender.send_groups(group_of)
        if pictures:
            with progress("Pictures", len(pictures)) as advance:
                sender.send_avatars(pictures, advance)
    _report(sender.outcome, plans, [*KINDS, "lists"] if speed else KINDS, as_json)


def _play(
    client: "Client", plans: "list[ImportPlan]", pictures: dict[str, Path], speed: float
) -> "Replay":
    import polars as pl

    from firstspin.clients.paced import Replay
    from firstspin.evaluation.replay.log import IS_TIMED_LISTEN, Log, steps
    from firstspin.preferences import mark
    from firstspin.settings import Settings
    from firstspin.settings.monitor import MonitorSettings

    period, train_every = MonitorSettings.read().discovery_window, Settings.read().train_every
    name = f"{mark(' '.join(plan.history.digest for plan in plans)):x}"
    played, is_live = Replay(client, name, pictures), IS_TIMED_LISTEN & ~pl.col("skipped")

    def batches(wanted: pl.Expr) -> Iterator[pl.DataFrame]:
        return (batch.filter(wanted) for plan in plans for batch in plan.batches())

    with ExitStack() as stack:
        log = Log(batches(is_live), Path(stack.enter_context(TemporaryDirectory())))
        for plan in plans:
            stack.enter_context(plan.recorded())
        with progress("Listening", log.listens) as advance:
            script = steps(log.frames(), period, train_every, longest=STEP_SECONDS * speed)
            played.play(script, log.end, speed, advance)
        if rest := sum(plan.rows for plan in plans) - log.listens:
            note(f"{rest:,} rows are totals or skips, or have no time, and follow as a backfill.")
            played.sender.send(batches(~is_live), lambda _: None)
    played.sender.outcome.applied["lists"] = played.lists
    return played


def _report(
    outcome: "SendSummary", plans: "list[ImportPlan]", kinds: Sequence[str], as_json: bool
) -> None:
    from firstspin.readers.rows import NOBODY, SKIPS

    skipped = Counter[str]()
    for plan in plans:
        skipped.update(reasons := plan.summary.skipped)
        for reason in (reason for reason in reasons if reason not in SKIPS):
            note(f"Skipped {reasons[reason]:,}: {reasons.describe(reason)}")
        if plan.is_of_format_1:
            note(
                f"An earlier release loaded {plan.history.path}, so it was not sent. If that was "
                "cut off, --new sends it again."
            )
    for file, reason in outcome.bad_pictures.items():
        note(f"Skipped {file}: {reason}")
    skipped += Counter({"bad picture": len(outcome.bad_pictures), NOBODY: outcome.no_artist})
    applied = {kind: outcome.applied[kind] for kind in kinds}
    repeated = outcome.repeated + sum(plan.known for plan in plans)
    if as_json:
        others = {
            "repeated": repeated,
            "erased": outcome.erased.total(),
            "expired": outcome.expired,
        }
        print_json(applied | others | {"skipped": skipped})
        return
    print(f"Applied {_listed(applied)}." if any(applied.values()) else "Nothing was added.")
    if repeated:
        print(f"{repeated:,} rows had been counted already.")
    if outcome.erased.total():
        print(f"Dropped {_listed(outcome.erased)} of erased users.")
    if outcome.expired:
        print(f"Dropped {outcome.expired:,} rows that are older than the listens that are kept.")


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
