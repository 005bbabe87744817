"""Scores the lists of a replay: against the chart, and against the user's own plays."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import msgspec
import numpy as np
import polars as pl

from firstspin.evaluation import intervals
from firstspin.evaluation.intervals import Estimate
from firstspin.evaluation.live.windows import (
    DAY,
    OUTCOME,
    SOURCES,
    Signal,
    WatchedList,
    artists_in_window,
    score,
)

LISTS = ("served", "popular", "own_plays")
PARTS = {"all": ("new", "known"), "never_played": ("new",), "already_played": ("known",)}
_COLUMNS = {"user": pl.String, "at": pl.Int64, "source": pl.String, "cold": pl.Boolean} | {
    f"{name}_{part}": pl.Float64 for name in LISTS for part in ("new", "known")
}


class ReplayedList(msgspec.Struct, array_like=True, gc=False):
    watched: WatchedList  # its `played` covers `own_plays` too
    own_plays: list[int]  # the user's most played that they do not like yet, and then the chart


@dataclass
class Recording:
    """What a replay gave each user, and what they did. Both are packed, as there are many."""

    lists: dict[str, list[bytes]] = field(default_factory=dict)
    outcomes: dict[str, bytes] = field(default_factory=dict)
    artists: list[str] = field(default_factory=list)  # by number
    avatars: int = 0
    refused_avatars: dict[str, str] = field(default_factory=dict)  # user -> why
    fits: int = 0

    def add(self, user: str, replayed: ReplayedList) -> None:
        self.lists.setdefault(user, []).append(msgspec.msgpack.encode(replayed))

    def put_first(self, earlier: "Recording") -> None:
        """Take in the lists of the same log's earlier part. This one has all the outcomes."""
        users = earlier.lists | self.lists
        self.lists = {u: earlier.lists.get(u, []) + self.lists.get(u, []) for u in users}
        self.fits += earlier.fits

    def lists_of(self, user: str) -> Iterator[ReplayedList]:
        return (msgspec.msgpack.decode(each, type=ReplayedList) for each in self.lists[user])


def scored_lists(recording: Recording, signal: Signal, window: int, end: float) -> pl.DataFrame:
    """One row for each list whose window had closed by `end`, with its precisions."""

    def rows(user: str) -> Iterator[tuple[object, ...]]:
        outcomes = np.frombuffer(recording.outcomes.get(user, b""), OUTCOME)
        outcomes = outcomes.take(np.argsort(outcomes["time"]))
        times = outcomes["time"].tolist()
        for replayed in recording.lists_of(user):
            if (watched := replayed.watched).at + window > end:
                return
            near = outcomes[
                bisect_left(times, watched.at) : bisect_left(times, watched.at + window)
            ]
            artists = artists_in_window(near, signal, watched.at, window)
            ours = score(watched, artists)
            echo = score(msgspec.structs.replace(watched, artists=replayed.own_plays), artists)
            hits = (ours.served_new, ours.served_known, ours.popular_new, ours.popular_known)
            shares = [count / ours.places for count in hits]
            shares += [count / echo.places for count in (echo.served_new, echo.served_known)]
            yield user, watched.at, watched.source, watched.cold, *shares

    frames = [pl.DataFrame(list(rows(user)), _COLUMNS, orient="row") for user in recording.lists]
    return pl.concat([pl.DataFrame(schema=_COLUMNS), *frames], rechunk=True).sort("user", "at")


def precision_of(name: str, part: str = "all") -> pl.Expr:
    return pl.sum_horizontal(f"{name}_{kind}" for kind in PARTS[part]).alias(name)


@dataclass(frozen=True)
class Comparison:
    """Three lists for the same users at the same moments. Intervals resample users."""

    lists: int
    users: int
    means: dict[str, Estimate]  # for each of LISTS
    difference: Estimate  # served - popular
    gain: Estimate  # served / popular - 1

    @classmethod
    def of(cls, scored: pl.DataFrame, seed: int, part: str = "all") -> "Comparison":
        values = scored.select(precision_of(name, part) for name in LISTS)
        users = scored["user"].rank("dense").to_numpy()
        pair = (values["served"].to_numpy(), values["popular"].to_numpy(), users, seed)
        return cls(
            len(scored),
            scored["user"].n_unique(),
            {name: intervals.mean(values[name].to_numpy(), users, seed) for name in LISTS},
            intervals.difference(*pair),
            intervals.gain(*pair),
        )

    def as_json(self) -> dict[str, object]:
        estimates = self.means | {"difference": self.difference, "gain": self.gain}
        return {name: each.value for name, each in estimates.items()} | {
            "intervals": {name: [each.low, each.high] for name, each in estimates.items()},
            "lists": self.lists,
            "users": self.users,
        }


@dataclass(frozen=True)
class SignalResult:
    window: int
    scored: pl.DataFrame
    parts: dict[str, Comparison]  # by whether the user had played the artist
    sources: dict[str, Comparison]
    listeners: dict[str, Comparison]

    @classmethod
    def of(cls, scored: pl.DataFrame, window: int, seed: int) -> "SignalResult":
        def compare(groups: Mapping[str, pl.Expr]) -> dict[str, Comparison]:
            members = {name: scored.filter(is_member) for name, is_member in groups.items()}
            return {name: Comparison.of(own, seed) for name, own in members.items() if len(own)}

        return cls(
            window,
            scored,
            {part: Comparison.of(scored, seed, part) for part in PARTS},
            compare({source: pl.col("source") == source for source in SOURCES}),
            compare({"cold": pl.col("cold"), "warm": ~pl.col("cold")}),
        )

    def as_json(self) -> dict[str, object]:
        parts = {part: each.as_json() for part, each in self.parts.items()}
        return {
            **parts.pop("all"),
            "window_days": self.window / DAY,
            **parts,
            "by_source": {name: each.as_json() for name, each in self.sources.items()},
            "by_listener": {name: each.as_json() for name, each in self.listeners.items()},
        }
