"""The figures of `evaluate onboarding`, as a table, a sentence and a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from firstspin.evaluation.intervals import Estimate, gain, mean
from firstspin.evaluation.models.folds import Plan

if TYPE_CHECKING:
    from firstspin.evaluation.reports.page import Report

BASELINE = "chart"
METHODS = {
    "none": "nothing is asked",
    "chart": "the screens go down the chart",
    "recommendations": "each screen is the current list",
    "onboarding": "the screens that are served",
    "picture-alone": "nothing is asked, and the list uses the picture",
    "picture-in-list": "as onboarding, and the list uses the picture",
    "picture-in-screens": "both the screens and the list use the picture",
    "ceiling": "the whole half is picked",
}


@dataclass(frozen=True)
class Screens:
    count: int = 3
    size: int = 12


class NewcomerResult(NamedTuple):
    """How one way of asking worked for one newcomer."""

    precision: float
    picks: int


@dataclass(frozen=True)
class Figures:
    precision: Estimate
    gain: Estimate  # in precision over the baseline, relative and paired by user
    picked_someone: Estimate  # the share of newcomers
    picks: float  # on average


@dataclass(frozen=True)
class Results:
    users: int
    n: int
    screens: Screens
    descriptor: str | None
    methods: dict[str, Figures]
    picture_gain: Estimate | None  # of picture-in-screens over onboarding

    @classmethod
    def of(
        cls,
        outcomes: Mapping[str, Sequence[NewcomerResult]],
        plan: Plan,
        screens: Screens,
        descriptor: str | None,
    ) -> Self:
        """Every method must have an outcome for the same users, in the same order."""
        precisions = {name: [each.precision for each in own] for name, own in outcomes.items()}
        methods = {}
        for name, own in outcomes.items():
            picks = np.array([each.picks for each in own])
            methods[name] = Figures(
                mean(precisions[name], seed=plan.seed),
                gain(precisions[name], precisions[BASELINE], seed=plan.seed),
                mean(picks > 0, seed=plan.seed),
                float(picks.mean()),
            )
        picture_gain = None
        if pictured := precisions.get("picture-in-screens"):
            picture_gain = gain(pictured, precisions["onboarding"], seed=plan.seed)
        return cls(len(outcomes[BASELINE]), plan.n, screens, descriptor, methods, picture_gain)

    def finding(self, source: str) -> str:
        ours, chart = self.methods["onboarding"], self.methods[BASELINE]
        sentence = (
            f"On {self.users:,} users of {source}, onboarding changes precision@{self.n} by "
            f"{ours.gain:+.1%} against offering the chart, and {ours.picked_someone.value:.0%} of "
            f"newcomers pick someone, against {chart.picked_someone.value:.0%}."
        )
        if self.picture_gain:
            sentence += f" The picture ({self.descriptor}) changes it by {self.picture_gain:+.1%}."
        return sentence

    def table(self) -> tuple[list[str], list[list[str]], str]:
        """Columns, rows and a title."""
        columns = ["Method", f"Precision@{self.n}", "Over the chart", "Picked someone", "Picks"]
        rows = [
            [
                name,
                str(figures.precision),
                "" if name == BASELINE else f"{figures.gain:+.1%}",
                f"{figures.picked_someone.value:.1%}",
                f"{figures.picks:.1f}",
            ]
            for name, figures in self.methods.items()
        ]
        return columns, rows, f"Screens: {self.screens.count} of {self.screens.size} artists"

    def protocol(self) -> str:
        meanings = "; ".join(f"{name}, {METHODS[name]}" for name in self.methods)
        return (
            "A held-out user picks every artist shown from one half of their likes. Their list of "
            f"{self.n} outside that half is scored on the other half. Intervals are 95%. "
            f"The methods: {meanings}."
        )

    def report(self, source: str) -> "Report":
        from firstspin.evaluation.reports.page import Report

        report = Report("Onboarding")
        report.paragraph(self.finding(source))
        series = {name: [figures.precision] for name, figures in self.methods.items()}
        report.bar_chart(f"Precision@{self.n}", ["After the screens"], series)
        report.table(*self.table())
        report.paragraph(self.protocol())
        return report
