"""`firstspin evaluate warmup`, `long-tail` and `local`: every model, on recorded listening."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from firstspin.errors import InputError
from firstspin_services.cli.evaluate.options import (
    FoldsOption,
    ListLengthOption,
    MaxUsersOption,
    ReportOption,
    SeedOption,
    check_destination,
)
from firstspin_services.cli.output import JsonFlag, note, print_json, print_table, progress
from firstspin_services.cli.reading import with_read_options

if TYPE_CHECKING:
    from firstspin.models.interactions import Interactions
    from firstspin.readers import ReadOptions

commands = typer.Typer()


def _evaluate(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Listening history.")],
    options: "ReadOptions",
    catalog_file: Annotated[
        Path | None, typer.Option("--catalog", metavar="FILE", help="Artists' tags and cities.")
    ] = None,
    cities: Annotated[
        list[str] | None,
        typer.Option("--city", help="For local; repeat it. By default the ten with most artists."),
    ] = None,
    by: Annotated[Literal["artist", "track"], typer.Option(help="What to recommend.")] = "artist",
    like_after: Annotated[
        int | None,
        typer.Option(min=0, max=10**9, help="More plays than this make a like. Usually 5."),
    ] = None,
    models: Annotated[
        str, typer.Option(metavar="NAME,...", help="Such as hybrid,als,item-item. By default all.")
    ] = "",
    baseline: Annotated[
        str, typer.Option(metavar="NAME", help="The model to compare the others with.")
    ] = "popular",
    n: ListLengthOption = 20,
    folds: FoldsOption = "0,1,2,3,4",
    max_users: MaxUsersOption = 5_000,
    seed: SeedOption = 0,
    report: ReportOption = None,
    as_json: JsonFlag = False,
) -> None:
    from firstspin.evaluation.models.folds import Plan, folds_in
    from firstspin.evaluation.models.local import choose_cities, evaluate_local
    from firstspin.evaluation.models.long_tail import evaluate_long_tail
    from firstspin.evaluation.models.tables import local_items, with_tags
    from firstspin.evaluation.models.warmup import evaluate_warmup
    from firstspin.models.registry import MODELS
    from firstspin.readers import ReadOptions
    from firstspin.readers.catalog import read_catalog

    is_local = context.info_name == "local"
    if is_local and not catalog_file:
        raise InputError("evaluate local needs --catalog FILE, which gives the artists' cities")
    if cities and not is_local:
        raise InputError("--city is only for evaluate local")
    check_destination(report, file, catalog_file)
    # Without tags, content has nothing to go by.
    names = _split(models) or [name for name in MODELS if catalog_file or name != "content"]
    plan = Plan(names, baseline.strip().lower(), n, folds_in(folds), max_users, seed)

    evaluate = evaluate_warmup if context.info_name == "warmup" else evaluate_long_tail
    table = _read(file, options, by, like_after)
    if catalog_file:
        catalog_options = ReadOptions(date_order=options.date_order, encoding=options.encoding)
        catalog = read_catalog(catalog_file, catalog_options)
        table = with_tags(table, catalog)
        if not table.tagged.nnz:
            note(f"{catalog_file} gives no two of the history's artists the same tag")
    with progress("Fitting and scoring", len(plan.folds) * len(plan.names)) as advance:
        if is_local:
            chosen = choose_cities(local_items(table, catalog), cities or ())
            results = evaluate_local(table, chosen, plan, advance)
        else:
            results = evaluate(table, plan, advance)

    if as_json:
        print_json(results)
    else:
        for section in results.sections:
            print_table(*results.table(section))
            print()
        print(results.method)
    if report:
        results.report(file.name).write(report)
        note(f"wrote {report}")


for _name, _help in {
    "warmup": "Measure every model's lists after 0, 1, 3 and 10 likes.",
    "long-tail": "Measure every model on the head, body and tail of the catalogue.",
    "local": "Measure how every model ranks each city's own artists.",
}.items():
    commands.command(_name, help=_help)(with_read_options(_evaluate))


def _split(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def _read(
    file: Path, options: "ReadOptions", by: Literal["artist", "track"], like_after: int | None
) -> "Interactions":
    from firstspin import readers
    from firstspin.evaluation.models.tables import with_rated_likes
    from firstspin.models.interactions import Interactions
    from firstspin.settings import Settings

    like_after = Settings.read().like_after if like_after is None else like_after
    history = readers.read(file, replace(options, like_after=like_after))
    playcounts = readers.playcounts(history, by)
    for reason, rows in history.skipped.items():
        note(f"skipped {rows:,} rows: {history.skipped.describe(reason)}")
    if playcounts.is_empty():
        raise InputError(f"{file} names no {by}s")
    table = Interactions.from_frame(playcounts, like_after)
    if table.ratings is not None and not table.likes.nnz:
        note("no playcount makes a like, so a rating at or above the mean does")
        return with_rated_likes(table)
    return table
