"""What the scored lists add up to. This is the answer of `GET /v1/quality`.

A figure that there is no data for is None, never zero.
"""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct, field
from msgspec.structs import asdict
from numpy.typing import NDArray

from firstspin.evaluation import intervals
from firstspin.evaluation.live.airplay import RadioQuality
from firstspin.evaluation.live.control import bounds, difference_between
from firstspin.evaluation.live.windows import SOURCES, Scored, Verdict, precisions

FEWEST_FOR_AN_INTERVAL = 30  # lists


class Drift(Struct):
    verdict: Verdict = "no-data"
    hit_ratio: float | None = None  # hits, over those expected from as much listening
    source: str | None = None  # of the lists that got worse


class Comparison(Struct):
    served: float | None = None
    popular: float | None = None  # the chart, for the same users at the same moments
    gain: float | None = None  # served / popular - 1


class Figures(Comparison):
    lists: int = 0
    never_played: Comparison = field(default_factory=Comparison)
    already_played: Comparison = field(default_factory=Comparison)


class Segment(Figures, kw_only=True):
    source: str  # or "all"
    listener: str  # "cold" without a like, "warm", or "all"


class Control(Struct):
    """Users who were given the recommender's lists, against those who were given the chart."""

    lists: int = 0  # of the control group
    served: float | None = None
    control: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None


class SignalQuality(Figures):
    """The latest lists. `overall` and `control` cover all that are kept."""

    gain_low: float | None = None
    gain_high: float | None = None
    drift: Drift = field(default_factory=Drift)
    segments: list[Segment] = []
    overall: Figures = field(default_factory=Figures)
    control: Control = field(default_factory=Control)


class Quality(Struct):
    drift: Verdict = "no-data"
    precision: SignalQuality = field(default_factory=SignalQuality)
    discovery: SignalQuality = field(default_factory=SignalQuality)
    open_lists: int = 0
    coverage: float | None = None  # the share of all artists that the latest lists name
    default_avatars: float | None = None  # the share of avatars that are flat, or shared by many
    radio: RadioQuality = field(default_factory=RadioQuality)


def summarise(scored: Scored, recent: int, drift: Drift) -> SignalQuality:
    treated = scored[scored["control"] == 0]
    latest = treated[-recent:]
    low = high = None
    if len(latest) >= FEWEST_FOR_AN_INTERVAL:
        served, popular = precisions(latest, "served"), precisions(latest, "popular")
        low, high = bounds(intervals.gain(served, popular, latest["bucket"]))
    return SignalQuality(
        **asdict(_figures(latest)),
        gain_low=low,
        gain_high=high,
        drift=drift,
        segments=list(_segments(latest)),
        overall=_figures(treated),
        control=_control(treated, scored[scored["control"] == 1]),
    )


def _segments(scored: Scored) -> Iterator[Segment]:
    everyone = np.ones(len(scored), bool)
    sources: dict[str, NDArray[np.bool_]] = {
        name: scored["source"] == number for number, name in enumerate(SOURCES)
    }
    listeners = {"cold": scored["cold"] == 1, "warm": scored["cold"] == 0}
    for source, of_source in {"all": everyone, **sources}.items():
        for listener, of_listener in {"all": everyone, **listeners}.items():
            figures = _figures(scored[of_source & of_listener])
            yield Segment(**asdict(figures), source=source, listener=listener)


def _figures(scored: Scored) -> Figures:
    if not len(scored):
        return Figures()
    return Figures(
        **asdict(_comparison(scored, "new", "known")),
        lists=len(scored),
        never_played=_comparison(scored, "new"),
        already_played=_comparison(scored, "known"),
    )


def _comparison(scored: Scored, *parts: str) -> Comparison:
    served = float(precisions(scored, "served", parts).mean())
    popular = float(precisions(scored, "popular", parts).mean())
    return Comparison(served, popular, served / popular - 1 if popular else None)


def _control(treated: Scored, control: Scored) -> Control:
    if min(len(treated), len(control)) < FEWEST_FOR_AN_INTERVAL:
        return Control(len(control))
    ours, theirs = (
        intervals.mean(precisions(group, "served"), group["bucket"]) for group in (treated, control)
    )
    gap = difference_between(ours, theirs)
    return Control(len(control), ours.value, theirs.value, gap.value, *bounds(gap))
