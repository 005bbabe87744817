"""The served ranker as a library: fitted on a file or a frame, and asked by name."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol, Self

import numpy as np
import polars as pl

from firstspin import readers
from firstspin.arrays import Numbers, Scores, numbers
from firstspin.errors import InputError
from firstspin.evaluation.models.tables import with_tags
from firstspin.events import Item
from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.evidence import Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.ranking import top
from firstspin.names import artist_key, lead_artist
from firstspin.radio.onboarding import ListenerSample
from firstspin.readers.catalog import read_catalog
from firstspin.readers.options import DEFAULTS, ReadOptions
from firstspin.serving import reasons
from firstspin.store.catalog.numbering import Shown

File = str | os.PathLike[str]
Names = str | Iterable[str]


class PandasFrame(Protocol):
    def to_csv(self, path: Path, /, *, index: bool) -> object: ...


class Recommender:
    """Recommends artists with no running system.

    >>> plays = {"user": [1, 1, 2, 2, 3], "artist": ["Air", "Low", "Air", "Low", "Can"]}
    >>> recommender = Recommender.fit(pl.DataFrame(plays | {"plays": [9] * 5}))
    >>> [(item.artist, item.reason) for item in recommender.recommend(picks=["air"])]
    [('Low', 'Because you picked Air'), ('Can', 'Liked by 1 listener')]
    """

    def __init__(self, table: Interactions, seed: int = 0) -> None:
        """Most programs call `fit`. The table must name its users and artists."""
        assert table.users is not None
        assert table.items is not None
        self._table, self._users, self._artists = table, table.users, table.items
        self._by_key = {artist_key(name): number for number, name in enumerate(table.items)}
        self._fans, self._seed = table.community.fans, seed
        self._hybrid = Hybrid.fit(table, seed=seed)

    @classmethod
    def fit(
        cls,
        history: File | pl.DataFrame | PandasFrame,
        *,
        catalog: File | None = None,
        options: ReadOptions = DEFAULTS,
        seed: int = 0,
    ) -> Self:
        """Learn from everyone's listening. Rows that cannot be read give a warning.

        history: a file, folder or archive that `firstspin replay` reads, or a frame with the
            columns of such a file, such as user, artist and plays.
        catalog: a table of artists' tags, which helps with those who have few fans.
        options: what the history cannot say of itself, and how many plays make a like.
        seed: the same seed and history give the same answers.
        """
        table = Interactions.from_frame(_playcounts(history, options), options.like_after)
        if not table.likes.nnz:
            raise InputError(
                f"nobody played an artist more than {options.like_after} times, which makes a "
                "like: set a lower number with options=ReadOptions(like_after=...)"
            )
        return cls(with_tags(table, read_catalog(Path(catalog))) if catalog else table, seed)

    def recommend(
        self, user: str | int | None = None, *, picks: Names = (), dislikes: Names = (), n: int = 20
    ) -> list[Item]:
        """The best artists that a listener does not like yet. With nothing to go by, the chart.

        user: one of the history's users, or None for a newcomer.
        picks, dislikes: artists that they say they like, or do not. Neither kind is listed.
        n: the longest that the list may be.
        """
        evidence = self._evidence(user, self._numbers(picks), self._numbers(dislikes))
        scores = self._hybrid.scores(evidence, self._table.community)
        allowed = (scores > 0) | (self._fans > 0)
        allowed[np.concatenate([evidence.liked, evidence.picked, evidence.disliked])] = False
        return self._explained(top(scores, self._fans, n, allowed), scores, evidence)

    def similar(self, artist: str, *, n: int = 20) -> list[Item]:
        """At most `n` artists whom this one's fans like, or who share its tags."""
        number = self._number(artist)
        peer_likes = self._evidence(None, numbers([number]), numbers()).peer_likes
        scores = self._hybrid.similar(number, self._table.community, peer_likes)
        reason = f"Similar to {self._artists[number]}"
        return [self._item(each, scores, reason) for each in top(scores, self._fans, n, scores > 0)]

    def onboarding(self, *, picks: Names = (), seen: Names = (), n: int = 12) -> list[str]:
        """The next `n` artists to offer a newcomer, who has `seen` some and made these `picks`."""
        evidence = self._evidence(None, self._numbers(picks), numbers())
        scores = self._hybrid.scores(evidence, self._table.community)
        everyone = np.ones(len(scores), np.bool_)
        screen = self._sample.screen(evidence, self._numbers(seen), scores, self._fans, everyone, n)
        return [self._artists[artist] for artist in screen]

    @cached_property
    def _sample(self) -> ListenerSample:
        return ListenerSample.drawn_from(self._table, self._seed)

    def _evidence(self, user: str | int | None, picked: Numbers, disliked: Numbers) -> Evidence:
        evidence = Evidence()
        if user is not None:
            if str(user) not in self._users:
                raise InputError(f"the history has no user {user!r}: for a newcomer, give none")
            evidence = self._table.evidence(self._users.number(str(user)))
        evidence = replace(evidence, picked=picked, disliked=disliked)
        favoured = evidence.taste.artists[evidence.taste.weights > 0]
        if len(favoured) and self._hybrid.wants_peers(evidence):
            return replace(evidence, peer_likes=self._table.peer_likes(favoured))
        return evidence

    def _explained(self, listed: Numbers, scores: Scores, evidence: Evidence) -> list[Item]:
        verbs = dict.fromkeys(evidence.picked.tolist(), "picked")
        verbs |= dict.fromkeys(evidence.liked.tolist(), "like")
        names = {own: Shown(self._artists[own], None) for own in evidence.taste.artists.tolist()}
        items = []
        for artist, own in zip(listed, self._hybrid.reasons(evidence, listed), strict=True):
            fans = int(self._fans[artist])
            reason = reasons.by_artists(own, verbs, names) if own else reasons.by_chart(fans)
            items.append(self._item(artist, scores, reason))
        return items

    def _item(self, artist: int, scores: Scores, reason: str) -> Item:
        return Item(self._artists[artist], round(float(scores[artist]), 6), reason)

    def _numbers(self, names: Names) -> Numbers:
        return numbers([*map(self._number, [names] if isinstance(names, str) else names)])

    def _number(self, name: str) -> int:
        if name in self._artists:
            return self._artists.number(name)
        key = artist_key(lead_artist(name) or name)
        if key in self._by_key:
            return self._by_key[key]
        close = [self._artists[self._by_key[each]] for each in get_close_matches(key, self._by_key)]
        hint = f": the closest are {', '.join(map(repr, close))}" if close else ""
        raise InputError(f"the history has no artist {name!r}{hint}")


def _playcounts(history: File | pl.DataFrame | PandasFrame, options: ReadOptions) -> pl.DataFrame:
    if isinstance(history, str | os.PathLike):
        read = readers.read(Path(history), options)
        playcounts = readers.playcounts(read)
        for reason, rows in read.skipped.items():
            warnings.warn(
                f"skipped {rows:,} rows: {read.skipped.describe(reason)}",
                stacklevel=3,
            )
        return playcounts
    # By way of a file, a frame's columns, names and repeats are treated exactly as a file's are.
    with TemporaryDirectory() as folder:
        if isinstance(history, pl.DataFrame):
            history.write_parquet(file := Path(folder, "frame.parquet"))
        else:
            history.to_csv(file := Path(folder, "frame.csv"), index=False)
        return _playcounts(file, options)
