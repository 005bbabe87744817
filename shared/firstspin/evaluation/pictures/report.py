"""The picture evaluations as tables and as a report."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from firstspin.evaluation.pictures.study import FOLDS, Study

if TYPE_CHECKING:
    from firstspin.evaluation.reports.page import Report

Table = tuple[list[str], list[list[str]]]

_MEANINGS = {
    "picture": "the picture-neighbors' plain vote",
    "learned": f"the fitted model, on {FOLDS} held-out folds",
    "untrained": "the model before its first fit",
    "popular": "the chart",
    "largest": "always the largest group",
    "random": "a random choice, in expectation",
}


def title(study: Study) -> str:
    subject = "Artists" if study.metric == "precision" else "Groups"
    avatars = study.panel.avatars
    source = "shuffled pictures" if avatars.is_shuffled else "a picture"
    return f"{subject} from {source}: {avatars.descriptor.name}, k = {study.panel.k}"


def who_was_scored(study: Study) -> str:
    found = study.coverage
    evidence = "a like" if study.metric == "precision" else "a group"
    return (
        f"Of {found.total:,} users with {evidence}, {1 - found.usable / found.total:.1%} have no "
        f"usable avatar ({found.missing:,} missing, {found.generic:,} flat or widely shared, "
        f"{found.unreadable:,} unreadable). Every method is scored on the same "
        f"{len(study.panel.scored):,} of the {found.usable:,} who have one, leaving each out in "
        "turn. Brackets hold 95% intervals, paired for gains."
    )


def methods_table(study: Study) -> Table:
    rows = [
        [
            method,
            f"{study.mean(results):.3f}",
            "" if method == study.baseline else f"{study.gain(results):+.1%}",
            _MEANINGS[method],
        ]
        for method, results in study.results.items()
    ]
    return ["Method", *_headings(study), "What it is"], rows


def curve_table(study: Study) -> Table:
    rows = [[str(p.k), f"{p.picture:.3f}", f"{p.gain:+.1%}"] for p in study.curve]
    return ["k", *_headings(study)], rows


def report(studies: Sequence[Study]) -> "Report":
    from firstspin.evaluation.reports.page import Report  # matplotlib is slow to load

    page = Report("What a picture says about taste")
    for study in studies:
        metric, gain = _headings(study)
        ks = [point.k for point in study.curve]
        lines = {"picture": [point.picture for point in study.curve]}
        for method in dict.fromkeys([study.baseline, "learned", "random"]):
            name = f"learned, at k = {study.panel.k}" if method == "learned" else method
            lines[name] = [study.mean(study.others[method])] * len(ks)
        gains = {
            "picture": [point.gain for point in study.curve],
            study.baseline: [study.gain(study.others[study.baseline])] * len(ks),
        }
        page.heading(title(study))
        page.paragraph(who_was_scored(study))
        page.table(*methods_table(study))
        axis = "picture-neighbors, k"
        page.line_chart(f"{metric} by neighbors", ks, lines, x_label=axis, y_label=metric)
        page.line_chart(gain, ks, gains, x_label=axis, percent=True)
        page.table(*curve_table(study), title="The plain vote by neighbors")
    return page


def _headings(study: Study) -> list[str]:
    metric = f"Precision@{study.n}" if study.metric == "precision" else "Accuracy"
    return [metric, f"Gain over {study.baseline}"]
