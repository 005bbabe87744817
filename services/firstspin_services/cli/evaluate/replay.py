"""`firstspin evaluate replay`: the monitor's measure, from a recorded log."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firstspin.errors import InputError
from firstspin_services.cli.evaluate.options import ReportOption, SeedOption, check_destination
from firstspin_services.cli.output import JsonFlag, note, print_json, print_table, progress
from firstspin_services.cli.reading import with_read_options

if TYPE_CHECKING:
    from firstspin.evaluation.replay.scoring import Recording
    from firstspin.readers import ReadOptions
    from firstspin_services.runner.replay_parts import Job

commands = typer.Typer()

_REFUSED_SHOWN = 5


@commands.command()
@with_read_options
def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Listens with times, in any order.")],
    options: "ReadOptions",
    avatars: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Pictures named <user>.<extension>.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="Serve from here on; learn from the start."),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Ignore the log from here on.")
    ] = None,
    sample_users: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Serve N users; learn from all.")
    ] = None,
    window: Annotated[
        float | None, typer.Option(metavar="DAYS", help="In which a like counts; 30 by default.")
    ] = None,
    seed: SeedOption = 0,
    report: ReportOption = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write each user's figures.")
    ] = None,
    lists: Annotated[
        Path | None, typer.Option(metavar="FILE.jsonl", help="Write every list that was served.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Replay a log through the production code, and score each list on what came after it."""
    from firstspin.evaluation.live.windows import DAY
    from firstspin.evaluation.replay import report as replay_report
    from firstspin.evaluation.replay.log import sorted_log
    from firstspin.evaluation.replay.scoring import SignalResult, scored_lists
    from firstspin.pictures import picture_files
    from firstspin.readers import read
    from firstspin.readers.rows import SKIPS
    from firstspin.settings import Settings
    from firstspin.settings.monitor import MonitorSettings
    from firstspin_services.runner.replay_parts import Job

    for destination in (report, csv, lists):
        check_destination(destination, file)
    if window is not None and not 1 <= window * DAY < 2**31:
        raise InputError("--window must be a number of days above 0.")
    monitor = MonitorSettings.read(precision_window=window and round(window * DAY))
    first, last = _parse_time("--from", since, -math.inf), _parse_time("--until", until, math.inf)
    pictures = picture_files(avatars) if avatars else {}
    history = read(file, options)

    with sorted_log(history) as log:
        start, end = max(first, log.start), min(last, log.end)
        if start > end or start == last:
            raise InputError(f"{file} has no listens between --from and --until.")
        users = _sample(log.users, sample_users, seed)
        period = monitor.discovery_window
        recording = _record(Job(log, Settings.read(), pictures, users, first, last, period))

    notes = [
        f"Skipped {n:,}: {history.skipped.describe(why)}"
        for why, n in history.skipped.items()
        if why not in SKIPS  # those rows are used, as skips
    ]
    if log.left_out:
        notes.append(f"Left out {log.left_out:,} rows that are totals or have no time.")
    notes += _about_avatars(recording, pictures)
    results = {}
    for signal, seconds in reversed(monitor.windows.items()):
        if seconds >= end - start >= 3 and f"{signal}_window" not in monitor.model_fields_set:
            seconds = int(end - start) // 3
            notes.append(
                f"No {signal} window of {replay_report.days(monitor.windows[signal])} could close "
                f"in so short a log, so it is {replay_report.days(seconds)} here."
            )
        scored = scored_lists(recording, signal, seconds, end)
        results[signal] = SignalResult.of(scored, seconds, seed)
        if scored.is_empty():
            notes.append(f"No list's {signal} window has closed, so there is no such figure.")

    for line in notes:
        note(line)
    if as_json:
        counts = {"users": len(recording.lists), "lists": sum(map(len, recording.lists.values()))}
        counts |= {"avatars": recording.avatars, "fits": recording.fits}
        figures = {str(signal): result.as_json() for signal, result in results.items()}
        print_json({**figures, **counts, "notes": notes})
    else:
        for signal, result in results.items():
            print_table(*replay_report.table(signal, result))
            print()
        print(f"{len(recording.lists):,} users. Intervals are 95%, and resample users.")
    if report:
        replay_report.write_report(report, results, notes, seed, file.name)
    if csv:
        replay_report.write_users(csv, results)
    if lists:
        replay_report.write_lists(lists, recording)


def _parse_time(flag: str, text: str | None, default: float) -> float:
    from firstspin.listens import unix_seconds

    try:
        return default if text is None else unix_seconds(text)
    except InputError as error:
        raise InputError(f"In {flag}, {error}.") from None


def _sample(users: set[str], count: int | None, seed: int) -> set[str]:
    from firstspin.preferences import mark

    return set(sorted(users, key=lambda user: mark(f"{seed} {user}"))[:count])


def _record(job: "Job") -> "Recording":
    from firstspin_services.runner.process import run_until_stopped
    from firstspin_services.runner.replay_parts import record

    finished = []

    async def main() -> None:
        with progress("Replaying", job.log.listens) as advance:
            finished.append(await record(job, advance))

    run_until_stopped(main())
    if not finished:
        raise typer.Abort
    return finished[0]


def _about_avatars(recording: "Recording", files: dict[str, Path]) -> list[str]:
    refused = list(recording.refused_avatars.items())
    notes = [f"Left out {files[user].name}: {why}" for user, why in refused[:_REFUSED_SHOWN]]
    if len(refused) > _REFUSED_SHOWN:
        notes.append(f"Left out {len(refused) - _REFUSED_SHOWN:,} more pictures.")
    if not recording.avatars:
        cause = "no readable picture is named after a user" if files else "none were given"
        return [*notes, f"No avatars were evaluated: {cause}."]
    return [
        *notes,
        f"{recording.avatars:,} avatars were evaluated. They have no upload time, so each is "
        "assumed to date from sign-up, which is its user's first listen.",
    ]
