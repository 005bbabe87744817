"""Simulated radio audiences, whose listeners play and skip as recorded people did."""

import numpy as np
import polars as pl

SESSION_GAP_SECONDS = 1_800


def recorded_people(file, parity):
    """For each person with an odd or an even number: their sessions, each a run of skips."""
    rows = pl.scan_parquet(file).select(
        user=pl.col("user").str.slice(1).cast(int),
        time=pl.col("listened_at").dt.epoch("s"),
        skipped=pl.col("ms_played") < 30_000,
    )
    people = rows.filter(pl.col("user") % 2 == parity).collect().partition_by("user")
    return [
        np.split(
            person["skipped"].to_numpy(),
            np.flatnonzero(np.diff(person["time"]) > SESSION_GAP_SECONDS) + 1,
        )
        for person in people
    ]


class Audience:
    """Each listener repeats one person's sessions, from a random one on. Some come more often."""

    def __init__(self, people, listeners, seed):
        self.rng = rng = np.random.default_rng(seed)
        self._people = [
            people[n % len(people)] for n in rng.permutation(max(listeners, len(people)))
        ]
        self._people += [people[n] for n in rng.integers(len(people), size=listeners)]
        self._next = rng.integers(10_000, size=len(self._people))
        self._visits = rng.gamma(2, size=len(self._people)) * (
            np.arange(len(self._people)) < listeners
        )
        self._at_once = min(listeners // 5, 200)

    def let_in_strangers(self):
        """From now on about half of the sessions are of listeners who are not known."""
        self._visits = self.rng.gamma(2, size=len(self._people))

    def favour_skippers(self):
        """From now on, the half who skip most come four times as often."""
        rates = {id(each): each for each in self._people}
        rates = {key: np.concatenate(each).mean() for key, each in rates.items()}
        skips = np.array([rates[id(each)] for each in self._people])
        self._visits = self._visits * np.where(skips > np.median(skips), 4, 1)

    def tracks(self, count):
        """Who heard each of the next tracks, and whether they skipped it. Sessions overlap."""
        users, skips, times, heard = [], [], [], 0
        for user in self.rng.choice(len(self._visits), count, p=self._visits / self._visits.sum()):
            sessions = self._people[user]
            session = sessions[self._next[user] % len(sessions)][: count - heard]
            self._next[user] += 1
            users.append(np.full(len(session), user))
            skips.append(session)
            times.append(heard + self._at_once * np.arange(len(session)))
            if (heard := heard + len(session)) == count:
                break
        users, skips, times = map(np.concatenate, (users, skips, times))
        # A listener's own tracks stay in their order.
        times[np.argsort(users, kind="stable")] = times[np.lexsort((times, users))]
        order = np.argsort(times, kind="stable")
        return users[order], skips[order]

    def tracks_with_more_skips(self, count, rise, run=1):
        """The same, with `rise` more of them skipped, in runs of about `run` tracks."""
        users, skips = self.tracks(count)
        by_user = np.argsort(users, kind="stable")
        goal = skips.sum() + round(rise * count)
        while skips.sum() < goal:
            start = self.rng.integers(count)
            skips[by_user[start : start + self.rng.geometric(1 / run)]] = True
        return users, skips
