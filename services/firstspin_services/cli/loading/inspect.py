"""`firstspin inspect`: what the reader understood of a file."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from firstspin_services.cli.output import JsonFlag, print_json, print_table
from firstspin_services.cli.reading import with_read_options

if TYPE_CHECKING:
    from firstspin.readers import History, ReadOptions

commands = typer.Typer()
ARTISTS_SHOWN = 10


@commands.command()
@with_read_options
def inspect(
    file: Annotated[Path, typer.Argument(help="A file of listening, a folder, a .gz or a .zip.")],
    options: "ReadOptions",
    as_json: JsonFlag = False,
) -> None:
    """Show what firstspin understands of a file of listening, without importing it."""
    from firstspin.readers import read

    report = _report(read(file, options))
    if as_json:
        print_json(report)
    else:
        _print(report)


def _report(history: "History") -> dict[str, Any]:
    from firstspin.preferences import is_liked
    from firstspin.readers.counting import tally

    counted = tally(history)
    counts = counted.playcounts
    # A playlist's entry is imported as enough plays to be a like, but is reported as one.
    is_playlist = all(file.table.layout.is_playlist for file in history.files)
    like_after = history.options.like_after
    weight = like_after + 1 if is_playlist else 1
    users = counts["user"].n_unique()
    report = {
        "format": history.format,
        "plays": int(counts["plays"].sum()) // weight,
        "users": users,
        "artists": counts["artist"].n_unique(),
        "rows": counted.rows,
        "duplicates": counted.duplicates,
        "first": _iso_time(counted.first),
        "last": _iso_time(counted.last),
        "files": len(history.files),
        "columns": history.files[0].table.columns,
        "skipped": dict(history.skipped),
        "skipped_examples": history.skipped.examples,
    }
    if users == 1:
        ranked = counts.sort("plays", descending=True, maintain_order=True)
        plays = dict(ranked.select("artist", "plays").iter_rows())
        report["user"] = counts["user"][0]
        report["playcounts"] = {artist: count // weight for artist, count in plays.items()}
        report["liked"] = [artist for artist, n in plays.items() if is_liked(n, like_after)]
    return report


def _iso_time(seconds: float | None) -> str | None:
    return None if seconds is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _print(report: dict[str, Any]) -> None:
    counts = ["files", "rows", "duplicates", "plays", "users", "artists"]
    facts = [(name, f"{report[name]:,}") for name in counts]
    facts += [(name, report[name]) for name in ("user", "first", "last") if report.get(name)]
    print_table(["format", report["format"]], facts)
    print()
    print_table(["field", "read from"], report["columns"].items())
    if skipped := report["skipped"]:
        examples = report["skipped_examples"]
        rows = [(reason, f"{n:,}", ", ".join(examples[reason])) for reason, n in skipped.items()]
        print()
        print_table(["skipped", "count", "such as"], rows)
    if playcounts := report.get("playcounts"):
        top = list(playcounts.items())[:ARTISTS_SHOWN]
        rows = [(name, f"{n:,}", "yes" if name in report["liked"] else "") for name, n in top]
        print()
        print_table(["most played", "plays", "liked"], rows)
