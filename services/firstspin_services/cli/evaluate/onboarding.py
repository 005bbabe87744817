"""`firstspin evaluate onboarding`: what a few screens of artists do for a first list."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firstspin_services.cli.evaluate.options import (
    FoldsOption,
    ListLengthOption,
    MaxUsersOption,
    ReportOption,
    SeedOption,
    check_destination,
)
from firstspin_services.cli.evaluate.pictures import DescriptorOption, describe_folder, read_likes
from firstspin_services.cli.output import JsonFlag, note, plain, print_json, print_table, progress
from firstspin_services.cli.reading import with_read_options

if TYPE_CHECKING:
    from firstspin.readers import ReadOptions

commands = typer.Typer()


@commands.command()
@with_read_options
def onboarding(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Listening history.")],
    options: "ReadOptions",
    screens: Annotated[int, typer.Option(min=1, max=20, help="How many screens are shown.")] = 3,
    size: Annotated[int, typer.Option(min=1, max=100, help="The artists on a screen.")] = 12,
    n: ListLengthOption = 20,
    folder: Annotated[
        Path | None,
        typer.Option("--avatars", metavar="DIR", help="Measure what these pictures add too."),
    ] = None,
    descriptor: DescriptorOption = "cs",
    folds: FoldsOption = "0,1,2,3,4",
    max_users: MaxUsersOption = 5_000,
    seed: SeedOption = 0,
    report: ReportOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure the onboarding screens against offering the chart."""
    from firstspin.evaluation.models.folds import Plan, folds_in
    from firstspin.evaluation.onboarding.newcomers import evaluate_onboarding
    from firstspin.evaluation.onboarding.results import Screens

    check_destination(report, file)
    plan = Plan(n=n, folds=folds_in(folds), max_users=max_users, seed=seed)
    table = read_likes(file, options)
    avatars = describe_folder(folder, descriptor) if folder else None
    with progress("Fitting and scoring", len(plan.folds)) as advance:
        results = evaluate_onboarding(table, plan, Screens(screens, size), avatars, advance)

    if as_json:
        print_json(results)
    else:
        print_table(*results.table())
        print(f"\n{plain(results.finding(file.name))}\n\n{results.protocol()}")
    if report:
        results.report(file.name).write(report)
        note(f"wrote {report}")
