"""What the `evaluate` commands share."""

from pathlib import Path
from typing import Annotated

import typer

from firstspin.errors import InputError

FoldsOption = Annotated[str, typer.Option(help="The folds of users to score.")]
ListLengthOption = Annotated[int, typer.Option("--n", min=1, max=1000, help="The list's length.")]
MaxUsersOption = Annotated[int, typer.Option(min=1, help="Score a sample of this many.")]
SeedOption = Annotated[int, typer.Option(min=0, help="For folds, samples and intervals.")]
ReportOption = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Write a self-contained report.")
]


def check_destination(report: Path | None, *inputs: Path | None) -> None:
    """Fail before the work is done, not after."""
    if report is None:
        return
    if report.is_dir() or not report.parent.is_dir():
        raise InputError(
            f"the report must be a file in a folder that exists, which {report} is not"
        )
    if report.exists() and any(path and report.samefile(path) for path in inputs):
        raise InputError(f"the report would overwrite the input {report}")
