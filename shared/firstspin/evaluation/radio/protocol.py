"""Scores the served ranker and the baselines at moments of logs that no fit has seen."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from firstspin.arrays import Numbers, numbers
from firstspin.errors import InputError
from firstspin.evaluation.models.folds import FOLDS, assign_folds, check_folds
from firstspin.evaluation.radio.baselines import Baselines
from firstspin.evaluation.radio.logs import Logs
from firstspin.listen_log import Log
from firstspin.models.evidence import Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.ranking import top
from firstspin.models.served import ServedModel
from firstspin.models.tracks import Repertoire, Wanted
from firstspin.models.tracks.moments import NEXT, WEEK_SECONDS, Moment, moments, played_through
from firstspin.preferences import LIKE_AFTER_PLAYS, mark
from firstspin.tracks import FACT, TrackFlag

SERVED = "served"
TASKS = ("next", "unheard", "new_artist")
_DEEPEST = 1_000  # tracks of a baseline, among which ten artists are looked for


@dataclass(frozen=True)
class RadioPlan:
    folds: Sequence[int] = tuple(range(FOLDS))  # those to score
    moments: int = 30  # to draw for each user
    max_users: int = 300  # to score; all are used for fitting
    like_after: int = LIKE_AFTER_PLAYS
    seed: int = 0

    def __post_init__(self) -> None:
        check_folds(self.folds)

    def moments_of(self, user: str, log: Log) -> list[Moment]:
        """Random moments of a user's log, each with at least a week of the log still to come."""
        last = int(np.searchsorted(log["time"], log["time"][-1] - WEEK_SECONDS))
        return list(
            moments(log, self.moments, last, np.random.default_rng([self.seed, mark(user)]))
        )


@dataclass(frozen=True, eq=False)
class Station:
    """A radio that knows some listeners. Their tracks are its catalogue."""

    model: ServedModel
    table: Interactions
    repertoire: Repertoire

    @classmethod
    def fit(cls, logs: Sequence[Log], artist_of: Numbers, plan: RadioPlan) -> Self:
        facts = np.zeros(len(artist_of), FACT)
        facts["artist"] = artist_of
        for log in logs:
            facts["flags"][log["track"]] = TrackFlag.LISTED
        artists = [played_through(log, "artist") for log in logs]
        users = np.repeat(np.arange(len(logs)), [len(own) for own in artists])
        table = Interactions.from_numbers(
            users,
            np.concatenate(artists),
            np.ones(len(users)),
            shape=(len(logs), int(artist_of.max()) + 1),
            like_after=plan.like_after,
        )
        model = ServedModel.fit(table, logs=logs, facts=facts, seed=plan.seed)
        return cls(model, table, model.tracks.repertoire(facts))

    def lists(self, moment: Moment) -> list[Numbers]:
        """The tracks that would be served at this moment, as one list for each of TASKS."""
        played, counts = np.unique_counts(played_through(moment.past, "artist"))
        plays = numbers(counts)
        evidence = Evidence(played, plays, played[plays > self.table.like_after], log=moment.past)
        if len(played) and self.model.artists.wants_peers(evidence):
            evidence = replace(evidence, peer_likes=self.table.peer_likes(played))
        scores = self.model.artists.scores(evidence, self.table.community)
        new_artists = Wanted(NEXT, moment.new_artists(len(scores)), unheard=True)
        coming, unheard, by_new = (
            self.model.tracks.rank(evidence, scores, self.repertoire, moment.now, wanted)
            for wanted in (Wanted(NEXT), Wanted(NEXT, unheard=True), new_artists)
        )
        return [each.tracks[:NEXT] for each in (coming, unheard, by_new.one_per_artist())]


def evaluate_radio(
    data: Logs, plan: RadioPlan, advance: Callable[[float], None] = lambda _: None
) -> pl.DataFrame:
    """Columns user, rows (before the moment), model, and the precision at each of TASKS."""
    if len(data.users) < FOLDS:
        raise InputError(f"an evaluation needs {FOLDS} users, but there are {len(data.users)}")
    fold_of = assign_folds([user.lstrip("u") for user in data.users], np.arange(len(data.users)))
    order = np.random.default_rng(plan.seed).permutation(len(data.users)).tolist()
    drawn: dict[int, list[Moment]] = {}
    for user in (user for user in order if fold_of[user] in plan.folds):
        if len(drawn) < plan.max_users and (
            own := plan.moments_of(data.users[user], data.logs[user])
        ):
            drawn[user] = own
    if not drawn:
        raise InputError("no user has four listens that are followed by another week of listening")

    observed = []
    with threadpool_limits(1):
        for fold in plan.folds:
            if users := sorted(user for user in drawn if fold_of[user] == fold):
                others = [data.logs[user] for user in order if fold_of[user] != fold]
                station = Station.fit(others, data.artist_of, plan)
                baselines = Baselines(others, data.artist_of)
                observed += [
                    (data.users[user], len(moment.past), *figures)
                    for user in users
                    for moment in drawn[user]
                    for figures in _precisions(station, baselines, moment)
                ]
            advance(1)
    return pl.DataFrame(observed, ["user", "rows", "model", *TASKS], orient="row")


def _precisions(
    station: Station, baselines: Baselines, moment: Moment
) -> Iterator[tuple[str | float, ...]]:
    week = set(moment.week().tolist())
    truths: list[Collection[int]] = [moment.next_tracks(), week, week]
    lists = {SERVED: station.lists(moment)} | _baseline_lists(station, baselines, moment)
    for model, own in lists.items():
        pairs = zip(own, truths, strict=True)
        yield model, *(sum(t in truth for t in tracks.tolist()) / NEXT for tracks, truth in pairs)


def _baseline_lists(
    station: Station, baselines: Baselines, moment: Moment
) -> dict[str, list[Numbers]]:
    facts, heard, chart = station.repertoire.facts, moment.past["track"], baselines.chart
    unheard: NDArray[np.bool_] = facts["flags"] > 0
    rested = unheard.copy()
    unheard[heard], rested[heard] = False, True
    rested[moment.resting()] = False
    by_new = unheard & moment.new_artists(station.table.shape[1])[facts["artist"]]

    lists = {}
    for name, scores in baselines.scores(moment.past, moment.now).items():
        for depth in 3 * NEXT, _DEEPEST:
            deep = top(scores, chart, depth, by_new)
            firsts = np.sort(np.unique(facts["artist"][deep], return_index=True)[1])[:NEXT]
            if len(firsts) == NEXT:
                break
        lists[name] = [*(top(scores, chart, NEXT, own) for own in (rested, unheard)), deep[firsts]]
    return lists
