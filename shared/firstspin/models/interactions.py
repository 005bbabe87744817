"""Who played what: the table that every model is fitted on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from firstspin.arrays import Numbers, Ragged, numbers
from firstspin.models.evidence import Community, Evidence
from firstspin.preferences import LIKE_AFTER_PLAYS, MAX_PLAYS, is_liked

if TYPE_CHECKING:
    import polars as pl

    Counts = csr_array[np.int32]
    Weights = csr_array[np.float32]
else:
    Counts = Weights = csr_array

PEERS = 250  # about as many as the running system fetches


class Vocabulary:
    """Names, numbered in the order in which they first come.

    >>> artists = Vocabulary(["Air", "Low", "Air"])
    >>> len(artists), artists[1], artists.numbers(["Low", "Air"]).tolist(), "Can" in artists
    (2, 'Low', [1, 0], False)
    """

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = list(dict.fromkeys(names))
        self._numbers = {name: number for number, name in enumerate(self.names)}

    def number(self, name: str) -> int:
        return self._numbers[name]

    def numbers(self, names: Iterable[str]) -> Numbers:
        return numbers([self._numbers[name] for name in names])

    def __getitem__(self, number: int) -> str:
        return self.names[number]

    def __contains__(self, name: str) -> bool:
        return name in self._numbers

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True, eq=False)
class Interactions:
    """Playcounts of users by items. An item is an artist or a track.

    >>> table = Interactions.from_numbers([0, 0, 1], [0, 2, 2], [9, 5, 6])
    >>> table.likes.toarray().tolist()
    [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]
    >>> table.community.fans.tolist(), table.evidence(0).played.tolist()
    ([1, 0, 1], [0, 2])
    """

    plays: Counts  # (users, items)
    ratings: Weights | None = None  # (users, items); an entry for each rating given
    tags: Ragged | None = None  # each item's tags, by number
    like_after: int = LIKE_AFTER_PLAYS
    users: Vocabulary | None = None
    items: Vocabulary | None = None

    @classmethod
    def from_numbers(
        cls,
        users: ArrayLike,
        items: ArrayLike,
        plays: ArrayLike,
        shape: tuple[int, int] | None = None,
        tags: Ragged | None = None,
        like_after: int = LIKE_AFTER_PLAYS,
    ) -> Self:
        """From one (user, item, plays) a row. `shape` leaves room for items that nobody played."""
        users, items = numbers(users), numbers(items)
        shape = shape or (int(users.max(initial=-1)) + 1, int(items.max(initial=-1)) + 1)
        counts = csr_array((numbers(plays), (users, items)), shape=shape)
        counts.eliminate_zeros()
        return cls(counts, tags=tags, like_after=like_after)

    @classmethod
    def from_frame(cls, playcounts: "pl.DataFrame", like_after: int = LIKE_AFTER_PLAYS) -> Self:
        """From `readers.playcounts`. Users and items are numbered in the order of their names.

        With a `track` column an item is named by its artist, a tab and its track.
        """
        import polars as pl

        item = pl.concat_str(pl.col("^(artist|track)$"), separator="\t")
        frame = playcounts.with_columns(pl.col("user").cast(pl.String), item=item)
        users, items = (Vocabulary(frame[column].unique().sort()) for column in ("user", "item"))
        numbered = pl.col("user", "item").rank("dense") - 1
        frame = frame.with_columns(numbered, pl.col("plays").clip(0, MAX_PLAYS))
        shape = len(users), len(items)
        table = cls.from_numbers(frame["user"], frame["item"], frame["plays"], shape)
        ratings = None
        if "rating" in frame.columns and len(rated := frame.drop_nulls("rating")):
            cells = numbers(rated["user"]), numbers(rated["item"])
            ratings = csr_array((np.asarray(rated["rating"], np.float32), cells), shape=shape)
        return replace(table, ratings=ratings, like_after=like_after, users=users, items=items)

    @property
    def shape(self) -> tuple[int, int]:
        return self.plays.shape[0], self.plays.shape[1]

    @cached_property
    def likes(self) -> Weights:
        """(users, items), 1 where the user likes the item."""
        likes = self.plays.astype(np.float32)
        likes.data[:] = is_liked(self.plays.data, self.like_after)  # type: ignore[arg-type]
        likes.eliminate_zeros()
        return likes

    @cached_property
    def tagged(self) -> Weights:
        """(items, tags), 1 where the item has the tag. Tags of a single item are left out."""
        tags = self.tags or Ragged.of()
        items = np.repeat(np.arange(len(tags), dtype=np.int32), tags.lengths)
        shape = self.shape[1], int(tags.values.max(initial=-1)) + 1
        tagged = csr_array((np.ones(len(items), np.float32), (items, tags.values)), shape=shape)
        tagged.data[:] = 1
        return tagged[:, np.flatnonzero(tagged.sum(axis=0) > 1)]

    @cached_property
    def community(self) -> Community:
        fans = np.bincount(self.likes.indices, minlength=self.shape[1])
        return Community(numbers(fans), int(np.count_nonzero(np.diff(self.likes.indptr))))

    def liked_by(self, user: int) -> Numbers:
        return numbers(self.likes.indices[self.likes.indptr[user] : self.likes.indptr[user + 1]])

    def likes_of(self, users: ArrayLike) -> Ragged:
        likes = self.likes[numbers(users)]
        return Ragged(numbers(likes.indices), numbers(np.diff(likes.indptr)))

    def peer_likes(self, items: Numbers) -> Ragged:
        """The likes of the first few fans of each of these items, of which there must be one."""
        starts, each = self._fans.indptr, -(-PEERS // len(items))
        fans = [self._fans.indices[starts[item] : starts[item + 1]][:each] for item in items]
        return self.likes_of(np.unique(np.concatenate(fans)))

    @cached_property
    def _fans(self) -> Weights:
        return self.likes.T.tocsr()

    def evidence(self, user: int) -> Evidence:
        """All that the table knows of one user."""
        row = slice(self.plays.indptr[user], self.plays.indptr[user + 1])
        played, plays = numbers(self.plays.indices[row]), self.plays.data[row]
        return Evidence(played, plays, liked=self.liked_by(user))

    def of_users(self, users: ArrayLike) -> Self:
        """The table of these users alone, renumbered in this order. Items keep their numbers."""
        rows = numbers(users)
        return replace(
            self,
            plays=self.plays[rows],
            ratings=None if self.ratings is None else self.ratings[rows],
            users=self.users and Vocabulary(self.users[row] for row in rows),
        )
