"""`firstspin evaluate picture` and `evaluate groups`: the two experiments of Tacchini et al."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firstspin_services.cli.evaluate.options import (
    ListLengthOption,
    ReportOption,
    SeedOption,
    check_destination,
)
from firstspin_services.cli.output import JsonFlag, note, print_json, print_table, progress
from firstspin_services.cli.reading import with_read_options

if TYPE_CHECKING:
    from firstspin.evaluation.pictures.avatars import Avatars
    from firstspin.evaluation.pictures.study import Study
    from firstspin.models.interactions import Interactions
    from firstspin.readers import ReadOptions

commands = typer.Typer()

AvatarsOption = Annotated[
    Path, typer.Option("--avatars", metavar="DIR", help="Pictures named <user>.<extension>.")
]
DescriptorOption = Annotated[
    str,
    typer.Option(
        "--descriptor", metavar="NAME", help="cs, cl, eh, dc, fused, sift, dinov2 or siglip."
    ),
]
KOption = Annotated[int, typer.Option("--k", min=1, max=5000, help="How many neighbors vote.")]
ShuffleFlag = Annotated[
    bool, typer.Option("--shuffle", help="Deal the avatars out at random, as a control.")
]

_UNREADABLE_SHOWN = 5


@commands.command()
@with_read_options
def picture(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Listening history.")],
    folder: AvatarsOption,
    options: "ReadOptions",
    descriptor: DescriptorOption = "cs",
    k: KOption = 250,
    n: ListLengthOption = 20,
    groups_file: Annotated[
        Path | None,
        typer.Option("--groups", metavar="FILE", help="Evaluate these groups too: user,group."),
    ] = None,
    shuffle: ShuffleFlag = False,
    seed: SeedOption = 0,
    report: ReportOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure lists made from a picture alone against the chart."""
    from firstspin import readers
    from firstspin.evaluation.pictures.groups import evaluate_groups
    from firstspin.evaluation.pictures.precision import evaluate_picture

    check_destination(report, file, groups_file)
    table = read_likes(file, options)
    members = readers.read_groups(groups_file) if groups_file else None
    avatars = describe_folder(folder, descriptor, seed if shuffle else None)
    studies = [evaluate_picture(table, avatars, k, n, seed)]
    if members is not None:
        studies.append(evaluate_groups(members, avatars, k, seed))
    _show(studies, file, k, report, as_json)


@commands.command()
def groups(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table of user,group.")],
    folder: AvatarsOption,
    descriptor: DescriptorOption = "cs",
    k: KOption = 250,
    shuffle: ShuffleFlag = False,
    seed: SeedOption = 0,
    report: ReportOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure how often a picture gives away its user's group."""
    from firstspin.evaluation.pictures.groups import evaluate_groups
    from firstspin.readers import read_groups

    check_destination(report, file)
    members = read_groups(file)
    avatars = describe_folder(folder, descriptor, seed if shuffle else None)
    _show([evaluate_groups(members, avatars, k, seed)], file, k, report, as_json)


def read_likes(file: Path, options: "ReadOptions") -> "Interactions":
    from firstspin import readers
    from firstspin.models.interactions import Interactions
    from firstspin.settings import Settings

    history = readers.read(file, options)
    for reason, rows in history.check().skipped.items():
        note(f"skipped {rows:,} rows: {reason}")
    return Interactions.from_frame(readers.playcounts(history), Settings.read().like_after)


def describe_folder(folder: Path, name: str, shuffle_seed: int | None = None) -> "Avatars":
    from firstspin.evaluation.pictures.avatars import Avatars
    from firstspin.pictures import descriptor, picture_files
    from firstspin.settings import Settings

    described_by, files, settings = descriptor(name), picture_files(folder), Settings.read()
    with progress("Describing pictures", len(files)) as advance:
        avatars = Avatars.load(
            files,
            described_by,
            advance,
            generic_users=settings.generic_avatar_users,
            max_bytes=settings.max_picture_bytes,
            max_pixels=settings.max_picture_pixels,
        )
    for user, cause in list(avatars.unreadable.items())[:_UNREADABLE_SHOWN]:
        note(f"left out {files[user].name}: {cause}")
    return avatars if shuffle_seed is None else avatars.shuffled(shuffle_seed)


def _show(studies: list["Study"], file: Path, k: int, report: Path | None, as_json: bool) -> None:
    from firstspin.evaluation.pictures import report as picture_report

    for study in studies:
        if study.panel.k < k:
            note(f"k is {study.panel.k}, not {k}: no more users have a usable avatar")
    if as_json:
        first, *rest = (study.as_json() for study in studies)
        print_json(first | {"groups": rest[0]} if rest else first)
    else:
        for study in studies:
            print_table(*picture_report.curve_table(study), title="The plain vote by neighbors")
            print()
            print_table(*picture_report.methods_table(study), title=picture_report.title(study))
            print(f"\n{picture_report.who_was_scored(study)}\n")
    if report:
        picture_report.report(studies, file.name).write(report)
        note(f"wrote {report}")
