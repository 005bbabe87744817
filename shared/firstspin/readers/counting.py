"""What the running system would hold after an import, worked out without one."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Literal

import polars as pl

from firstspin.names import artist_key, lead_artist, title_key
from firstspin.readers.history import History

By = Literal["artist", "track"]
_SHARES = 32  # users are counted a share at a time, which keeps the hash tables small
_SPARSE = {
    "time": pl.Float64,
    "plays": pl.Int64,
    "rating": pl.Float64,
    "id": pl.UInt64,  # the texts are kept as hashes
    "title": pl.UInt32,
    "ms_played": pl.Int32,
}
TWINS_WITHIN = 30  # seconds


@dataclass(frozen=True)
class Tally:
    playcounts: pl.DataFrame
    rows: int
    duplicates: int
    first: float | None  # Unix seconds
    last: float | None


class _Numbering:
    """Numbers users, artists or tracks by identity, and keeps the spelling that was seen first."""

    def __init__(
        self,
        name: str,
        operator_id: str,
        key: Callable[[str], str] = str,
        shown: Callable[[str], str | None] = str,
        names_differ: bool = False,
    ) -> None:
        self._columns, self._key, self._shown = {"name": name, "id": operator_id}, key, shown
        self._numbers: dict[tuple[str | None, str | None], int] = {}
        self._spellings = pl.DataFrame(schema={"hash": pl.UInt64, "number": pl.UInt32})
        self._taken: set[str | None] | None = set() if names_differ else None
        self.names: list[str | None] = []

    def numbers(self, batch: pl.DataFrame) -> pl.Series:
        """Python sees each spelling only once."""
        rows = batch.select(**self._columns).with_columns(hash=pl.struct("name", "id").hash())
        rows = rows.join(self._spellings, "hash", "left", maintain_order="left")
        new = rows.filter(pl.col("number").is_null()).unique("hash", maintain_order=True)
        numbers = pl.Series("number", map(self._number, new["name"], new["id"]), pl.UInt32)
        self._spellings.extend(new.select("hash", numbers))
        return rows["number"].fill_null(
            rows["hash"].replace_strict(new["hash"], numbers, default=None, return_dtype=pl.UInt32)
        )

    def _number(self, name: str | None, operator_id: str | None) -> int:
        if name and not operator_id:
            name = self._shown(name)
        identity = (operator_id, None if operator_id else name and self._key(name))
        number = self._numbers.setdefault(identity, len(self.names))
        if number == len(self.names):
            name = name or operator_id
            if self._taken is not None:
                name = f"{name} [{operator_id or 'no id'}]" if name in self._taken else name
                self._taken.add(name)
            self.names.append(name)
        return number


def playcounts(history: History, by: By = "artist") -> pl.DataFrame:
    """Columns user, artist, track (if `by` is "track"), plays and rating, in the order first seen.

    A listen counts once. The totals of the latest time add up, and cover the listens until then.
    The rating is the mean of those given. Of two artists that only their ids tell apart, the second
    has its id after its name. By track, rows that name no track are left out.
    """
    return tally(history, by).playcounts


def tally(history: History, by: By = "artist") -> Tally:
    numberings = {
        "user": _Numbering("user", "user"),
        "artist": _Numbering("artist", "artist_id", artist_key, lead_artist, names_differ=True),
        **({"track": _Numbering("track", "track_id", title_key)} if by == "track" else {}),
    }
    keys = list(numberings)
    shares, spans = defaultdict(list), []
    for _, batch in history.by_file(skips=False):
        spans += [batch["time"].min(), batch["time"].max()]
        batch = batch.select(
            *(numberings[key].numbers(batch).alias(key) for key in keys),
            *("time", "plays", "rating"),
            id=pl.when(pl.col("id").is_not_null()).then(pl.col("id").hash()),
            title=_titles(batch),
            ms_played=pl.col("ms_played").cast(pl.Int32),
        )
        slim = batch.select(*keys, *(column for column in _SPARSE if batch[column].count()))
        slim = slim.with_columns(share=pl.col("user") % _SHARES)
        for share, part in slim.partition_by("share", include_key=False, as_dict=True).items():
            shares[share].append(part)

    counts, rows, distinct = [], 0, 0
    while shares:
        part = pl.concat([*shares.popitem()[1], pl.DataFrame(schema=_SPARSE)], how="diagonal")
        rows += len(part)
        part = _each_listen_once(part)
        distinct += len(part)
        counts.append(_counted(part, keys))
    named = pl.concat(counts).sort(keys)
    named = named.with_columns(
        pl.Series(key, numberings[key].names, pl.String).gather(named[key]) for key in keys
    )
    times = [time for time in spans if isinstance(time, float)]
    first, last = min(times, default=None), max(times, default=None)
    return Tally(named.drop_nulls(keys), rows, rows - distinct, first, last)


def _titles(batch: pl.DataFrame) -> pl.Expr:
    """Equal for two spellings of one track. It need only tell apart one user's, of one artist."""
    tracks = batch["track"]
    # The key of a plain title is its lower case, which spares Python most of them.
    others = tracks.filter(tracks.str.contains("[^ -_a-~]|  ")).unique()
    keys = pl.Series([title_key(name) for name in others], dtype=pl.String)
    track = pl.col("track").replace_strict(others, keys, default=pl.col("track").str.to_lowercase())
    known_as = pl.coalesce("\0" + pl.col("track_id"), track)
    return pl.when(known_as.is_not_null()).then(known_as.hash() % 2**32).cast(pl.UInt32)


def _each_listen_once(rows: pl.DataFrame) -> pl.DataFrame:
    """Without the rows that repeat a listen's id or moment, or report it from another source."""
    is_total, time = pl.col("plays").is_not_null(), pl.col("time")
    rows = rows.filter(
        is_total | pl.col("id").is_null() | pl.struct("user", "id").is_first_distinct()
    )
    is_by_moment = ~is_total & pl.col("id").is_null() & time.is_not_null()
    same = ["user", "artist", "title"]
    timed = rows.filter(is_by_moment).sort(*same, "time")
    is_again = pl.all_horizontal(pl.col(same).eq_missing(pl.col(same).shift()))
    is_near = (time.diff() == 0) | (pl.col("title").is_not_null() & (time.diff() < TWINS_WITHIN))
    timed = timed.filter(~(is_again & is_near).fill_null(False))
    if 0 < timed["ms_played"].count() < len(timed):
        # One source gives when a track ended and how long it played, and another when it began.
        starts = timed.filter(pl.col("ms_played").is_null()).select(*same, start="time")
        timed = (
            timed.with_columns(began=time - pl.col("ms_played") / 1000)
            .sort("began")
            .join_asof(
                starts.sort("start"),
                left_on="began",
                right_on="start",
                by=same,
                strategy="nearest",
                tolerance=TWINS_WITHIN,
                check_sortedness=False,
            )
            .filter(pl.col("start").is_null() | ~pl.struct(*same, "start").is_first_distinct())
            .drop("began", "start")
        )
    return pl.concat([rows.filter(~is_by_moment), timed])


def _counted(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    time, plays = pl.col("time").fill_null(inf), pl.col("plays")  # no time means now
    if rows["plays"].count():
        as_of = pl.when(plays.is_not_null()).then(time).max().over(keys)
        is_later = (time > as_of).fill_null(True).cast(pl.Int64)
        plays = (plays * (time == as_of)).fill_null(is_later)
    rows = rows.with_columns(plays.fill_null(1))
    return rows.group_by(keys).agg(pl.col("plays").sum(), pl.col("rating").mean())
