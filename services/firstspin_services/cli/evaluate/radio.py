"""`firstspin evaluate radio`: the track ranker beside its baselines, on a recorded log."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firstspin_services.cli.evaluate.options import (
    FoldsOption,
    MaxUsersOption,
    ReportOption,
    SeedOption,
    check_destination,
)
from firstspin_services.cli.output import JsonFlag, note, print_json, print_table, progress
from firstspin_services.cli.reading import with_read_options

if TYPE_CHECKING:
    from firstspin.readers import ReadOptions

commands = typer.Typer()


@commands.command()
@with_read_options
def radio(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Listens with times and tracks.")],
    options: "ReadOptions",
    folds: FoldsOption = "0,1,2,3,4",
    moments: Annotated[int, typer.Option(min=1, max=1000, help="To draw for each user.")] = 30,
    max_users: MaxUsersOption = 300,
    seed: SeedOption = 0,
    report: ReportOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure how well the next tracks are foretold, by the served ranker and by baselines."""
    from firstspin.evaluation.models.folds import folds_in
    from firstspin.evaluation.radio import results
    from firstspin.evaluation.radio.logs import Logs
    from firstspin.evaluation.radio.protocol import RadioPlan, evaluate_radio
    from firstspin.readers import read
    from firstspin.readers.rows import SKIPS
    from firstspin.settings import Settings

    check_destination(report, file)
    plan = RadioPlan(folds_in(folds), moments, max_users, Settings.read().like_after, seed)
    history = read(file, options)
    data = Logs.read(history)
    for reason, rows in history.skipped.items():
        if reason not in SKIPS:  # those rows are used, as skips
            note(f"skipped {rows:,} rows: {history.skipped.describe(reason)}")
    if data.left_out:
        note(f"left out {data.left_out:,} rows that are totals, or have no time or no track")
    with progress("Fitting and scoring", len(plan.folds)) as advance:
        sections = results.sections(evaluate_radio(data, plan, advance), seed)

    if as_json:
        print_json({"method": results.METHOD, "sections": sections})
    else:
        for section in sections:
            print_table(*section.table())
            print()
        print(results.METHOD)
    if report:
        results.report(sections, file.name).write(report)
        note(f"wrote {report}")
