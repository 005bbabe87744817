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
_SHARES = 32  # users are split into this many shares, counted in turn to save memory
# Columns that many inputs lack, and that are kept only where they have values.
_SPARSE = {"time": pl.Float64, "plays": pl.Int64, "rating": pl.Float64, "identity": pl.UInt64}


@dataclass(frozen=True)
class Counts:
    """What `inspect` reports."""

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
        """The number of each row. Only spellings that are new go through Python, which is slow."""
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


def tally(history: History, by: By = "artist") -> Counts:
    numberings = {
        "user": _Numbering("user", "user"),
        "artist": _Numbering("artist", "artist_id", artist_key, lead_artist, names_differ=True),
        **({"track": _Numbering("track", "track_id", title_key)} if by == "track" else {}),
    }
    keys = list(numberings)
    # Times are kept only where there may be totals to compare them with.
    has_totals = any("plays" in file.table.found for file in history.files)
    kept = [column for column in _SPARSE if has_totals or column != "time"]
    shares, spans = defaultdict(list), []
    for batch in history.batches():
        spans += [batch["time"].min(), batch["time"].max()]
        batch = batch.with_columns(**{key: numberings[key].numbers(batch) for key in keys[:2]})
        batch = batch.with_columns(identity=_identities(batch))
        batch = batch.with_columns(**{key: numberings[key].numbers(batch) for key in keys[2:]})
        slim = batch.select(*keys, *(column for column in kept if batch[column].count()))
        slim = slim.with_columns(share=pl.col("user") % _SHARES)
        for share, part in slim.partition_by("share", include_key=False, as_dict=True).items():
            shares[share].append(part)

    counts, rows, distinct = [], 0, 0
    while shares:
        part = pl.concat([*shares.popitem()[1], pl.DataFrame(schema=_SPARSE)], how="diagonal")
        rows += len(part)
        part = part.filter(pl.col("identity").is_null() | pl.col("identity").is_first_distinct())
        distinct += len(part)
        counts.append(_counted(part, keys))
    named = pl.concat(counts).sort(keys)
    named = named.with_columns(
        pl.Series(key, numberings[key].names, pl.String).gather(named[key]) for key in keys
    )
    times = [time for time in spans if isinstance(time, float)]
    first, last = min(times, default=None), max(times, default=None)
    return Counts(named.drop_nulls(keys), rows, rows - distinct, first, last)


def _identities(batch: pl.DataFrame) -> pl.Expr:
    """A hash that two reports of one listen share. It is null for totals and untimed listens."""
    tracks = batch["track"]
    # The key of a plain ASCII title is its lower case, so only the others need `title_key`.
    others = tracks.filter(tracks.str.contains("[^ -_a-~]|  ")).unique()
    keys = pl.Series([title_key(name) for name in others], dtype=pl.String)
    track = pl.col("track").replace_strict(others, keys, default=pl.col("track").str.to_lowercase())
    by_name = pl.when(pl.col("track_id").is_null()).then(track)
    return (
        pl.when(pl.col("plays").is_not_null())
        .then(None)
        .when(pl.col("id").is_not_null())
        .then(pl.struct("user", "id").hash())
        .when(pl.col("time").is_not_null())
        .then(pl.struct("user", "time", "artist", "track_id", by_name).hash())
    )


def _counted(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    time, plays = pl.col("time").fill_null(inf), pl.col("plays")  # no time means now
    if rows["plays"].count():
        as_of = pl.when(plays.is_not_null()).then(time).max().over(keys)
        is_later = (time > as_of).fill_null(True).cast(pl.Int64)
        plays = (plays * (time == as_of)).fill_null(is_later)
    rows = rows.with_columns(plays.fill_null(1))
    return rows.group_by(keys).agg(pl.col("plays").sum(), pl.col("rating").mean())
