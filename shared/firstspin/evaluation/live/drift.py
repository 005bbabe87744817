"""Tells "the lists got worse" from "everyone listens less".

Precision falls in both cases. The share of a user's first plays, or likes, that had been listed
falls only in the first. So the latest lists' hits are compared with what that share, as it was
before them, predicts from their users' own listening.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from firstspin.evaluation.live.quality import Drift
from firstspin.evaluation.live.windows import BUCKETS, SOURCES, Scored

# How many of the latest lists are judged together. A sharp fall shows in few lists, but where hits
# are rare it takes many.
SPANS = (600, 1_600, 8_000)
# A span is compared with up to this many lists before it, and never with fewer than it has itself.
REFERENCE_LISTS = 20_000
LOOK_EVERY = 200  # lists; every look is a chance of a false alarm
SIGNIFICANCE = 1e-5
WORRYING_RATIO = 0.9
FEWEST_HITS = 20  # to learn a share from, and to expect before judging
PLENTY_OF_HITS = 1_000  # a longer span would only hold the alarm on after a remedy

Floats = NDArray[np.float64]


class _Lists(NamedTuple):
    kind: NDArray[np.intp]  # 2 * source + cold: a wave of newcomers is not drift
    bucket: NDArray[np.intp]
    hits: Floats
    outcomes: Floats

    def part(self, start: int, stop: int | None = None) -> "_Lists":
        return _Lists._make(column[start:stop] for column in self)

    def by_kind(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.kind, values, 2 * len(SOURCES)), np.float64)

    def by_bucket(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.bucket, values, BUCKETS), np.float64)


def detect(scored: Scored) -> Drift:
    """Whether the latest lists, or those of one source, do worse than the lists before them."""
    scored = scored[: len(scored) - len(scored) % LOOK_EVERY][-max(SPANS) - REFERENCE_LISTS :]
    lists = _Lists(
        2 * scored["source"].astype(np.intp) + scored["cold"],
        scored["bucket"].astype(np.intp),
        np.add(scored["served_new"], scored["served_known"], dtype=np.float64),
        scored["outcomes"].astype(np.float64),
    )
    findings: list[Drift] = []
    for span in SPANS:
        if len(scored) >= 2 * span:
            findings += _compare(lists.part(-span), lists.part(-span - REFERENCE_LISTS, -span))
        if lists.part(-span).hits.sum() >= PLENTY_OF_HITS:
            break
    alarms = [finding for finding in findings if finding.verdict == "drifting"]
    return (
        min(alarms, key=lambda alarm: alarm.hit_ratio or 0) if alarms else [*findings, Drift()][0]
    )


def _compare(latest: _Lists, before: _Lists) -> list[Drift]:
    """A finding for each source that has enough hits, after one for all of them together."""
    hits_before, outcomes_before = before.by_kind(before.hits), before.by_kind(before.outcomes)
    hits, outcomes = latest.by_kind(latest.hits), latest.by_kind(latest.outcomes)
    shares = hits_before / np.maximum(outcomes_before, 1)
    sources = np.repeat(SOURCES, 2)

    def is_beyond_chance(kinds: NDArray[np.bool_]) -> bool:
        # One user's lists are not independent, so the test is over users. The earlier lists are
        # part of it, because the shares that were learned from them are uncertain too.
        weights = kinds * outcomes / np.maximum(outcomes_before, 1)
        surplus, surplus_before = (
            lists.by_bucket(weight[lists.kind] * (lists.hits - shares[lists.kind] * lists.outcomes))
            for lists, weight in ((latest, kinds), (before, weights))
        )
        by_user = stats.ttest_1samp(surplus - surplus_before, 0, alternative="less").pvalue
        # Where hits are rare, the t-test alone would raise false alarms.
        by_count = stats.poisson.cdf(hits @ kinds, shares * outcomes @ kinds)
        return bool(max(by_user, by_count) < SIGNIFICANCE)

    findings = []
    for source in ("all", *SOURCES):
        kinds = (hits_before >= FEWEST_HITS) & ((sources == source) | (source == "all"))
        if (expected := shares * outcomes @ kinds) >= FEWEST_HITS:
            ratio = float(hits @ kinds / expected)
            is_worse = ratio < WORRYING_RATIO and is_beyond_chance(kinds)
            findings.append(
                Drift("drifting", ratio, source) if is_worse else Drift("steady", ratio)
            )
    return findings
