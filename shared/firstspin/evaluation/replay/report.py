"""A replay's results as tables, a report over time, a CSV of users and the lists themselves."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from firstspin.evaluation.live.windows import DAY, TOP, Signal
from firstspin.evaluation.replay.scoring import (
    LISTS,
    Comparison,
    Recording,
    SignalResult,
    precision_of,
)
from firstspin.evaluation.reports.findings import compared

Results = Mapping[Signal, SignalResult]

MOST_POINTS = 16  # in a chart over time
NAMES = {"served": "Served", "popular": "The chart", "own_plays": "Own plays"}
HITS = {"precision": "liked", "discovery": "played for the first time"}


def table(signal: Signal, result: SignalResult) -> tuple[list[str], list[list[str]], str]:
    """Columns, rows and a title."""
    parts = result.parts if signal == "precision" else {"all": result.parts["all"]}
    groups = {f"{part.replace('_', '-')} artists": each for part, each in parts.items()}
    groups |= {f"source {source}": each for source, each in result.sources.items()}
    groups |= {f"{kind} listeners": each for kind, each in result.listeners.items()}
    rows = [
        [
            name,
            f"{each.lists:,}",
            *(f"{each.means[own].value:.4f}" if each.lists else "n/a" for own in LISTS),
            f"{each.difference:+.4f}",
        ]
        for name, each in groups.items()
    ]
    title = f"{signal.title()}@{TOP}: {HITS[signal]} within {days(result.window)}"
    return ["", "Lists", *NAMES.values(), "Served less the chart"], rows, title


def days(seconds: float) -> str:
    """
    >>> days(86_400), days(129_600)
    ('1 day', '1.5 days')
    """
    return "1 day" if seconds == DAY else f"{seconds / DAY:.3g} days"


def finding(results: Results, input_name: str) -> str:
    """One sentence on the served lists against the chart, for each signal that has a figure."""
    clauses = []
    for signal, result in results.items():
        if (whole := result.parts["all"]).lists:
            clauses.append(
                f"{compared(whole.difference)} the chart on {signal} "
                f"({whole.means['served'].value:.4f} against {whole.means['popular'].value:.4f})"
            )
    if not clauses:
        return f"On {input_name}, no list's window has closed, so there is nothing to compare."
    return f"On {input_name}, the served lists are {', and '.join(clauses)}."


def write_report(
    path: Path, results: Results, notes: Sequence[str], seed: int, input_name: str
) -> None:
    from firstspin.evaluation.reports.page import Report

    report = Report("Replay evaluation")
    report.paragraph(finding(results, input_name))
    report.paragraph(
        "Each user gets a list at their first listen of a day, before that listen is learned. "
        "Only windows that have closed count. Intervals are 95%, and resample users. Own plays "
        "are the user's most played artists that they do not like yet, filled up from the "
        "chart. Echoing the user is the easy way to precision, so look at never-played artists too."
    )
    for note in notes:
        report.paragraph(note)
    for signal, result in results.items():
        columns, rows, title = table(signal, result)
        report.heading(title)
        report.table(columns, rows)
        if result.scored.is_empty():
            continue
        first = result.scored["at"].to_numpy().min()
        spans = _spans(result.scored)
        x = [float(span["at"].to_numpy().mean() - first) / DAY for span in spans]
        x_label = f"days from {datetime.fromtimestamp(first, UTC):%Y-%m-%d}"
        for part in ("all", "never_played") if signal == "precision" else ("all",):
            points = [Comparison.of(span, seed, part) for span in spans]
            shown = LISTS if (signal, part) == ("precision", "all") else LISTS[:2]
            series = {NAMES[name]: [each.means[name] for each in points] for name in shown}
            caption = f"Over time, {part.replace('_', '-')} artists"
            report.line_chart(caption, x, series, x_label=x_label, y_label=signal)
    report.write(path)


def _spans(scored: pl.DataFrame) -> list[pl.DataFrame]:
    """The lists, in spans of time that hold about as many each."""
    ordered = scored.sort("at", "user")
    count = int(np.clip(len(scored) // 100, 1, MOST_POINTS))
    return list(ordered.iter_slices(-(-len(scored) // count)))


def write_users(path: Path, results: Results) -> None:
    columns = []
    for signal, result in results.items():
        figures = [pl.len().alias(f"{signal}_lists")]
        figures += [precision_of(name).mean().alias(f"{signal}_{name}") for name in LISTS]
        if signal == "precision":
            figures += [pl.mean(f"{name}_new").alias(f"never_played_{name}") for name in LISTS[:2]]
        columns.append(result.scored.group_by("user").agg(figures))
    # A spreadsheet would run a name that begins like a formula.
    as_text = pl.col("user").str.replace(r"^([=+\-@\t\r])", "'$1")
    pl.concat(columns, how="align").with_columns(as_text).write_csv(path, float_precision=6)


def write_lists(path: Path, recording: Recording) -> None:
    with path.open("wb") as file:
        file.writelines(msgspec.json.encode(each) + b"\n" for each in _named_lists(recording))


def _named_lists(recording: Recording) -> Iterator[dict[str, object]]:
    for user in recording.lists:
        for replayed in recording.lists_of(user):
            watched = replayed.watched
            lists = zip(LISTS, (watched.artists, watched.chart, replayed.own_plays), strict=True)
            named = {name: [recording.artists[artist] for artist in own] for name, own in lists}
            yield {"user": user, "at": watched.at, "source": watched.source, **named}
