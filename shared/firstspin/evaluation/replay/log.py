"""A recorded log in the order of time, cut into the steps that a replay takes.

`evaluate replay` and `replay --speed` take the same steps. Where one ends, and whether it begins
with a refit, never depends on what comes after it.
"""

import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import polars as pl

from firstspin.errors import InputError
from firstspin.names import title_key
from firstspin.readers import History

ROWS_IN_MEMORY = 500_000
ROWS_A_GROUP = 8_192  # the least that is read back from disk
LISTENS_A_STRAY = 10_000  # one in so many may be timed far past the log's real end
STEP_SHARE = 0.01  # of the listens so far: the most that a list does not know yet
LONGEST_STEP = 5_000  # listens
FIRST_FIT_AFTER = 1_000  # listens
REFIT_GROWTH = 1.1  # so that all fits together cost about as much as eleven of the last

# Ties are broken by content, so the order of the file makes no difference.
_ORDER = ("time", "user", "artist", "artist_id", "track", "track_id", "id", "ms_played", "skipped")
IS_TIMED_LISTEN = pl.col("time").is_not_null() & pl.col("plays").is_null()


@dataclass(frozen=True)
class Step:
    """Refit if asked, serve the visitors, and only then learn the listens."""

    refit: bool
    visits: list[tuple[str, float]]  # each user whose first listen of a period is here, and when
    listens: pl.DataFrame  # as the readers give them
    fitted_on: int = 0  # how many listens the latest refit has seen

    @property
    def start(self) -> float:
        return float(self.listens["time"][0])

    @property
    def end(self) -> float:
        return float(self.listens["time"][-1])


class Log:
    """Timed plays and skips, on disk as sorted runs. Totals and rows with no time are left out."""

    def __init__(self, batches: Iterable[pl.DataFrame], folder: Path) -> None:
        self.listens = self.left_out = 0
        self.users: set[str] = set()
        files, marks = [], []
        for number, batch in enumerate(batches):
            run = batch.filter(IS_TIMED_LISTEN).sort("time")
            self.listens += len(run)
            self.left_out += len(batch) - len(run)
            self.users.update(run["user"].unique())
            files.append(folder / f"{number}.parquet")
            run.write_parquet(files[-1], row_group_size=ROWS_A_GROUP)
            marks += run["time"].gather_every(100).to_list()
        if not self.listens:
            raise InputError("A replay needs listens that have a time, and there are none.")
        self._runs = pl.scan_parquet(files, glob=False)
        self._borders = sorted(set(sorted(marks)[:: ROWS_IN_MEMORY // 100]))
        self.start: float = self._borders[0]
        last = self._runs.select("time").top_k(1 + self.listens // LISTENS_A_STRAY, by="time")
        self.end: float = last.min().collect(engine="streaming").item()

    def frames(self, until: float = math.inf) -> Iterator[pl.DataFrame]:
        """The listens before `until`, in order, each with its `turn`."""
        for low, high in pairwise([*(each for each in self._borders if each < until), until]):
            within = pl.col("time").is_between(low, high, closed="left")
            yield self._runs.filter(within).collect().sort(_ORDER).pipe(_with_turns)


def _with_turns(listens: pl.DataFrame) -> pl.DataFrame:
    """Number the tracks that a user started at one time, as a log that is timed in minutes has.

    Rows of one track get the same `turn`, so it can stand in for the track in telling repeats.
    """
    place = pl.int_range(pl.len())
    joins = (pl.col("time") == pl.col("time").shift()) & (pl.col("user") == pl.col("user").shift())
    first = pl.when(~joins.fill_null(False)).then(place).forward_fill()
    rows = listens.select("track", "track_id", place=place, first=first)
    titles = rows.filter(pl.col("first").is_duplicated())["track"].drop_nulls().unique()
    keys = pl.Series(list(map(title_key, titles.to_list())), dtype=pl.String)
    title = pl.col("track").replace_strict(titles, keys, default=None, return_dtype=pl.String)
    rows = rows.with_columns(track=pl.coalesce(title, "track_id"))
    turn = pl.col("place").min().over("first", "track") - pl.col("first")
    return listens.with_columns(rows.select(turn=turn))


@contextmanager
def sorted_log(*histories: History) -> Iterator[Log]:
    with tempfile.TemporaryDirectory(prefix="firstspin-log-") as folder:
        yield Log(chain.from_iterable(each.batches(skips=True) for each in histories), Path(folder))


def steps(
    frames: Iterable[pl.DataFrame], period: int, train_every: float, longest: float = math.inf
) -> Iterator[Step]:
    """A user is served once in a period, at their first listen. No step spans `longest` seconds."""
    learned, fitted_on, fitted_at = 0, 0, -math.inf
    served: dict[str, float] = {}  # the period of each user's latest list
    for listens in _cut(frames, period, longest):
        times = listens["time"].to_list()
        start, visits = times[0], []
        current = start // period
        for user, time in zip(listens["user"].to_list(), times, strict=True):
            if served.get(user) != current:
                served[user] = current
                visits.append((user, time))
        has_grown = learned >= max(FIRST_FIT_AFTER, fitted_on * REFIT_GROWTH)
        if refit := has_grown and start >= fitted_at + train_every:
            fitted_on, fitted_at = learned, start
        yield Step(refit, visits, listens, fitted_on)
        learned += len(listens)


def _cut(frames: Iterable[pl.DataFrame], period: int, longest: float) -> Iterator[pl.DataFrame]:
    rest, done = pl.DataFrame(), 0
    for frame in chain(frames, [None]):
        if frame is not None:
            rest = pl.concat([rest, frame], rechunk=True)
        # Some are held back for the next frame, so that its border is not a step's.
        while len(rest) > (0 if frame is None else LONGEST_STEP):
            times = rest["time"].head(min(1 + int(done * STEP_SHARE), LONGEST_STEP)).to_numpy()
            limit = min((times[0] // period + 1) * period, times[0] + longest)
            size = max(1, int(np.searchsorted(times, limit)))
            yield rest.head(size)
            rest, done = rest.slice(size), done + size
