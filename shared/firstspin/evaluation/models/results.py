"""Gathers an evaluation's observations, and turns them into figures, tables and a report."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from firstspin.evaluation.intervals import Estimate, difference, mean
from firstspin.evaluation.models.folds import Plan
from firstspin.evaluation.reports.findings import compared
from firstspin.models.registry import MODELS

if TYPE_CHECKING:
    from firstspin.evaluation.reports.page import Report

CHARTED_MODELS = 8  # more bars side by side could not be told apart
_HEADINGS = {
    "precision": "Precision@{n}",
    "recall": "Recall@{n}",
    "ndcg": "NDCG",
    "auc": "AUC",
    "r_precision": "R-precision",
    "precision_at_1": "Precision@1",
    "shown": "Items shown",
    "coverage": "Coverage",
}


@dataclass(frozen=True)
class Row:
    """One model's figures under one condition."""

    metrics: dict[str, Estimate]
    over_baseline: dict[str, Estimate]  # paired differences
    counts: dict[str, float] = field(default_factory=dict)  # of all lists together: no interval


@dataclass(frozen=True)
class Section:
    condition: str
    users: int
    models: dict[str, Row]


@dataclass(frozen=True)
class Results:
    title: str
    method: str
    plan: Plan
    sections: list[Section]

    def __getitem__(self, condition: str) -> dict[str, Row]:
        return {section.condition: section.models for section in self.sections}[condition]

    def table(self, section: Section) -> tuple[list[str], list[list[str]], str]:
        """Columns, rows and a title."""
        first = section.models[self.plan.baseline]
        lead = next(iter(first.metrics))
        columns = ["Model", *map(self._heading, [*first.metrics, *first.counts])]
        columns.append(f"{self._heading(lead)} minus {self.plan.baseline}'s")
        rows = [
            [
                name,
                *map(str, row.metrics.values()),
                *(f"{c:,}" if isinstance(c, int) else f"{c:.1%}" for c in row.counts.values()),
                "" if row is first else f"{row.over_baseline[lead]:+.3f}",
            ]
            for name, row in section.models.items()
        ]
        return columns, rows, f"{section.condition} ({section.users:,} users)"

    def finding(self, input_name: str) -> str:
        """One sentence on how the best model does against the baseline."""
        # Report the section that covers everything. If there is none, report the last one.
        section = self.sections[0 if self.sections[0].condition.startswith("all") else -1]
        baseline = self.plan.baseline
        metric = next(iter(section.models[baseline].metrics))
        others = [name for name in self.plan.names if name != baseline]
        best = max(
            others or [baseline], key=lambda name: section.models[name].metrics[metric].value
        )
        row = section.models[best]
        opening = (
            f"On {input_name}, for {section.condition}, {best} reaches "
            f"{row.metrics[metric].value:.3f} in {self._heading(metric)}"
        )
        if not others:
            return f"{opening}."
        gap = row.over_baseline[metric]
        return (
            f"{opening}, which is {compared(gap)} {baseline}'s "
            f"{section.models[baseline].metrics[metric].value:.3f}: {gap:+.3f}."
        )

    def report(self, input_name: str) -> "Report":
        from firstspin.evaluation.reports.page import Report

        report = Report(self.title, series=reversed(MODELS))
        report.paragraph(self.finding(input_name))
        report.paragraph(self.method)
        for metric in self.sections[0].models[self.plan.baseline].metrics:
            self._chart(report, metric)
        for section in self.sections:
            report.table(*self.table(section))
        return report

    def _chart(self, report: "Report", metric: str) -> None:
        sections = [s for s in self.sections if metric in s.models[self.plan.baseline].metrics]
        series = {
            name: [section.models[name].metrics[metric] for section in sections]
            for name in self.plan.names
        }
        lead = {name: sum(point.value for point in points) for name, points in series.items()}
        best = sorted(series, key=lambda name: (name != self.plan.baseline, -lead[name]))
        shown = {name: series[name] for name in series if name in best[:CHARTED_MODELS]}
        title = self._heading(metric) + (", best models" if len(shown) < len(series) else "")
        report.bar_chart(title, [section.condition for section in sections], shown)

    def _heading(self, metric: str) -> str:
        return _HEADINGS[metric].format(n=self.plan.n)


class Observations:
    """Collects each model's figures, user by user.

    Models are compared in pairs, so each must be given the same users in the same order.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._values: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(dict)
        self._users: dict[tuple[str, str], list[int]] = defaultdict(list)
        self.counts: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)

    def add(
        self, condition: str, model: str, user: int, **metrics: float | Iterable[float]
    ) -> None:
        """One observation of each metric, or several, such as one for each hidden like."""
        for metric, observed in metrics.items():
            values = list(observed) if isinstance(observed, Iterable) else [observed]
            if values:
                self._values[condition, model].setdefault(metric, []).extend(values)
            if model == self._plan.baseline:
                self._users[condition, metric] += [user] * len(values)

    def results(self, title: str, method: str, conditions: Sequence[str]) -> Results:
        """Conditions under which nobody could be scored are left out."""
        sections = []
        for condition in conditions:
            if metrics := self._values[condition, self._plan.baseline]:
                users = {user for metric in metrics for user in self._users[condition, metric]}
                rows = {name: self._row(condition, name) for name in self._plan.names}
                sections.append(Section(condition, len(users), rows))
        method += " Each user is scored by models fitted without them. Intervals are 95%."
        return Results(title, method, self._plan, sections)

    def _row(self, condition: str, model: str) -> Row:
        row = Row({}, {}, self.counts[condition, model])
        for metric, values in self._values[condition, model].items():
            users = np.array(self._users[condition, metric])
            baseline = self._values[condition, self._plan.baseline][metric]
            row.metrics[metric] = mean(values, users, self._plan.seed)
            row.over_baseline[metric] = difference(values, baseline, users, self._plan.seed)
        return row
