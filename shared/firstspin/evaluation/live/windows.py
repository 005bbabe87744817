"""Scores a list, and the chart of its moment, on what its user did next.

There are two signals. Discovery is fast: a listed artist is played for the first time. Precision
is slow: a listed artist comes to be liked. The monitor and `evaluate replay` both score here.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, Self, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from firstspin.events import PreferencesChanged, RecommendationsServed, Source

Signal = Literal["discovery", "precision"]
SIGNALS: tuple[Signal, ...] = get_args(Signal)
SOURCES: tuple[Source, ...] = get_args(Source)
Verdict = Literal["no-data", "steady", "drifting"]

DAY = 86_400
TOP = 20  # places that are judged, however long the list
KEPT_LISTS = 50_000  # for each signal, once scored
# A score does not name its user, only one of this many buckets of users. Intervals resample those.
BUCKETS = 256

# What a user did: their first play of an artist, or the play that made a like.
OUTCOME = np.dtype([("time", "<u4"), ("artist", "<i4"), ("signal", "u1")])
Outcomes = NDArray[np.void]


class WatchedList(msgspec.Struct, array_like=True, gc=False):
    """As much of a served list as scoring needs."""

    at: int  # listens are timed to the second
    source: Source
    cold: bool  # the user had no like
    control: bool
    artists: list[int]
    chart: list[int]
    played: list[int]

    @classmethod
    def of(cls, served: RecommendationsServed) -> Self:
        artists, chart = served.artists[:TOP], served.chart[:TOP]
        played = list({*artists, *chart}.intersection(served.played))
        return cls(
            int(served.at), served.source, not served.likes, served.control, artists, chart, played
        )


class Score(NamedTuple):
    """One list on one signal. A hit is `new` if the user had never played the artist."""

    bucket: int  # shared by many users, and the same for all the lists of one
    source: int  # its place in SOURCES
    cold: bool
    control: bool
    places: int
    served_new: int
    served_known: int
    popular_new: int
    popular_known: int
    outcomes: int  # the user's first plays, or likes, whether listed or not


SCORE = np.dtype([(name, "<u2" if name == "outcomes" else "u1") for name in Score._fields])
Scored = NDArray[np.void]  # of SCORE, oldest first


def outcomes_in(events: Iterable[PreferencesChanged]) -> Iterator[tuple[int, bytes]]:
    """Each user's number, and their outcomes packed as OUTCOME."""
    by_user: dict[int, list[tuple[float, int, int]]] = {}
    for event in events:
        for signal, reported in enumerate((event.first_plays, event.likes)):
            for user, artist, time in reported:
                by_user.setdefault(user, []).append((time, artist, signal))
    for user, own in by_user.items():
        yield user, np.array(own, OUTCOME).tobytes()


def artists_in_window(outcomes: Outcomes, signal: Signal, at: int, seconds: int) -> set[int]:
    """Those first played, or liked, from `at` until just before `seconds` later."""
    times = outcomes["time"]
    counts = (outcomes["signal"] == SIGNALS.index(signal)) & (times >= at) & (times < at + seconds)
    return set(outcomes["artist"][counts].tolist())


def score(watched: WatchedList, artists: set[int], bucket: int = 0) -> Score:
    """Judge a list by the artists of its window.

    >>> watched = WatchedList(0, "hybrid", False, False, [1, 2, 3], chart=[3, 4, 5], played=[2])
    >>> score(watched, {1, 2, 3, 9})[4:]
    (3, 2, 1, 1, 0, 4)
    """
    known = artists.intersection(watched.played)
    new = artists - known
    return Score(
        bucket,
        SOURCES.index(watched.source),
        watched.cold,
        watched.control,
        places=max(len(watched.artists), len(watched.chart)),
        served_new=len(new.intersection(watched.artists)),
        served_known=len(known.intersection(watched.artists)),
        popular_new=len(new.intersection(watched.chart)),
        popular_known=len(known.intersection(watched.chart)),
        outcomes=min(len(artists), 2**16 - 1),
    )


def precisions(
    scored: Scored, which: Literal["served", "popular"], parts: Iterable[str] = ("new", "known")
) -> NDArray[np.float64]:
    """For each list, the share of its places that hold a hit of these kinds."""
    hits = sum(scored[f"{which}_{part}"] for part in parts)
    return np.asarray(hits / scored["places"], np.float64)
