"""The radio evaluation's figures, as tables and as a report."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import polars as pl

from firstspin.evaluation.intervals import Estimate, gain, mean
from firstspin.evaluation.radio.baselines import BASELINES
from firstspin.evaluation.radio.protocol import SERVED, TASKS
from firstspin.evaluation.reports.findings import compared

if TYPE_CHECKING:
    from firstspin.evaluation.reports.page import Report

ALL = "all moments"
HISTORIES = {
    "in the first 30 rows": pl.col("rows") <= 30,
    "after 31 to 300 rows": pl.col("rows").is_between(31, 300),
    "after more than 300 rows": pl.col("rows") > 300,
}
NAMES = {SERVED: "The served ranker"} | BASELINES
HEADINGS = dict(zip(TASKS, ("Next", "Unheard", "New artist"), strict=True))
METHOD = (
    "Figures are precision@10, at moments of users whom no fit saw. Next: the next ten tracks "
    "played through. Unheard: tracks never started, and played through within seven days. New "
    "artist: the same, with one track each of artists never played. Intervals are 95%, and "
    "resample users."
)


@dataclass(frozen=True)
class Lead:
    """How far the served ranker is ahead of the best baseline."""

    baseline: str
    gain: Estimate


@dataclass(frozen=True)
class Section:
    history: str
    users: int
    moments: int
    models: dict[str, dict[str, Estimate]]  # by model and task
    leads: dict[str, Lead]  # by task

    @classmethod
    def of(cls, history: str, observed: pl.DataFrame, seed: int) -> Self:
        rows = {name: observed.filter(model=name) for name in NAMES}
        users = rows[SERVED]["user"].rank("dense").to_numpy()
        models = {
            name: {task: mean(own[task].to_numpy(), users, seed) for task in TASKS}
            for name, own in rows.items()
        }
        leads = {}
        for task in TASKS:
            values = {name: models[name][task].value for name in BASELINES}
            best = max(values, key=values.__getitem__)
            pair = rows[SERVED][task].to_numpy(), rows[best][task].to_numpy()
            leads[task] = Lead(best, gain(*pair, users, seed))
        return cls(history, int(users.max()), len(users), models, leads)

    def table(self) -> tuple[list[str], list[list[str]], str]:
        """Columns, rows and a title."""
        rows = [[NAMES[name], *map(str, own.values())] for name, own in self.models.items()]
        gains = [f"{lead.gain:+.0%}" for lead in self.leads.values()]
        title = f"Precision@10, {self.history} ({self.moments:,} moments of {self.users:,} users)"
        return ["", *HEADINGS.values()], [*rows, ["Served over the best baseline", *gains]], title


def sections(observed: pl.DataFrame, seed: int) -> list[Section]:
    """All moments, and then those of each length of history that has any."""
    parts = {ALL: observed} | {name: observed.filter(own) for name, own in HISTORIES.items()}
    return [Section.of(name, part, seed) for name, part in parts.items() if len(part)]


def report(results: list[Section], input_name: str) -> "Report":
    from firstspin.evaluation.reports.page import Report

    whole, page = results[0], Report("Next tracks", series=NAMES.values())
    lead = whole.leads["next"]
    page.paragraph(
        f"On {input_name}, the served ranker foretells the next ten tracks with a precision of "
        f"{whole.models[SERVED]['next'].value:.3f}, which is {compared(lead.gain)} the best "
        f"baseline's {whole.models[lead.baseline]['next'].value:.3f}: {lead.gain:+.0%}."
    )
    page.paragraph(METHOD)
    for task, heading in HEADINGS.items():
        values = {name: whole.models[name][task].value for name in BASELINES}
        best = sorted(values, key=values.__getitem__, reverse=True)[:3]
        series = {
            NAMES[name]: [section.models[name][task] for section in results]
            for name in dict.fromkeys([SERVED, *best, "chart"])
        }
        histories = [section.history for section in results]
        page.bar_chart(f"{heading}, beside the best baselines and the chart", histories, series)
    for section in results:
        page.table(*section.table())
    return page
