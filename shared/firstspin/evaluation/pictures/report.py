"""The picture evaluations as tables and as a report."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from firstspin.evaluation.pictures.study import FOLDS, Study
from firstspin.evaluation.reports.findings import compared

if TYPE_CHECKING:
    from firstspin.evaluation.reports.page import Report

Table = tuple[list[str], list[list[str]]]

_MEANINGS = {
    "picture": "the picture-neighbors' plain vote",
    "learned": f"the fitted model, on {FOLDS} held-out folds",
    "untrained": "the model before its first fit",
    "popular": "the chart",
    "largest": "always guessing the largest group",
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


def finding(study: Study, input_name: str) -> str:
    picture = study.results["picture"]
    gain, baseline = study.gain(picture), study.mean(study.others[study.baseline])
    source = "shuffled pictures reach" if study.panel.avatars.is_shuffled else "a picture reaches"
    return (
        f"On {input_name}, {source} {study.mean(picture).value:.3f} in {_headings(study)[0]}, "
        f"which is {compared(gain)} the {baseline.value:.3f} of {_MEANINGS[study.baseline]}: "
        f"{gain:+.1%}."
    )


def report(studies: Sequence[Study], input_name: str) -> "Report":
    from firstspin.evaluation.reports.page import Report  # matplotlib is slow to load

    page = Report("What a picture says about taste")
    page.paragraph(finding(studies[0], input_name))
    for study in studies:
        metric, gain = _headings(study)
        ks = [point.k for point in study.curve]
        lines = {"picture": [point.picture for point in study.curve]}
        for method in dict.fromkeys([study.baseline, "learned", "random"]):
            lines[method] = [study.mean(study.others[method])] * len(ks)
        gains = {
            "picture": [point.gain for point in study.curve],
            study.baseline: [study.gain(study.others[study.baseline])] * len(ks),
        }
        page.heading(title(study))
        page.paragraph(who_was_scored(study))
        page.table(*methods_table(study))
        axis = "picture-neighbors, k"
        caption = f"{metric} by neighbors (learned is at k = {study.panel.k} throughout)"
        page.line_chart(caption, ks, lines, x_label=axis, y_label=metric)
        page.line_chart(gain, ks, gains, x_label=axis, percent=True, lowest=_lowest_gain(study))
        page.table(*curve_table(study), title="The plain vote by neighbors")
    return page


def _lowest_gain(study: Study) -> float:
    """The bottom of the gain's axis. The large losses at a small k would flatten the curve."""
    chosen = study.gain(study.results["picture"])
    return min(-max(point.gain.high for point in study.curve), 1.5 * chosen.low)


def _headings(study: Study) -> list[str]:
    metric = f"Precision@{study.n}" if study.metric == "precision" else "Accuracy"
    return [metric, f"Gain over {study.baseline}"]
