"""What all listeners' logs say about tracks, or about artists. It holds nothing by user."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from firstspin.arrays import Numbers, Ragged, Scores, numbers
from firstspin.models.artists.links import Links

LEAST_LISTENERS = 2  # of an item or a link, so that the model keeps nothing that only one did
MOST_ITEMS = 300_000  # those with the most listeners; it bounds the model's size
MOST_LINKS = 40  # from one item
ALL_LINKS = 4_000_000
REACH = 20  # plays this close together are linked
MOST_ASKED = 4  # of one listener's plays of an item, for its links
MOST_LISTENERS_ASKED = 500
STRETCH = 300  # plays; items that share stretches get similar vectors
FACTORS = 48
FAMOUS = 4_000  # the items with the most listeners, among which hits are looked for


def _no_links() -> Links:
    return Links(numbers([0, 0]), numbers(), np.zeros(0, np.float32))


@dataclass(frozen=True, eq=False)
class Crowd:
    """Each array has a row for each of `items`. Row 0 stands for all others, and holds zeros."""

    items: Numbers = field(default_factory=lambda: numbers([-1]))  # most listeners first
    listeners: Numbers = field(default_factory=lambda: numbers([0]))
    # The share of all listeners who played it, and the same with those who replay it counting more.
    appeal: Scores = field(default_factory=lambda: np.zeros((1, 2), np.float32))
    links: Links = field(default_factory=_no_links)  # from a row to the items played around it
    vectors: NDArray[np.int8] = field(default_factory=lambda: np.zeros((1, FACTORS), np.int8))
    lengths: Scores = field(default_factory=lambda: np.zeros(1, np.float32))  # of the vectors

    @classmethod
    def fit(cls, plays: Ragged, seed: int = 0) -> Self:
        """From the items that each listener played through, in order."""
        listeners, devotion = _count_listeners(plays.values, plays.lengths)
        known = np.flatnonzero(listeners >= LEAST_LISTENERS)
        known = known[np.argsort(-listeners[known], kind="stable")[:MOST_ITEMS]]
        if not len(known):
            return cls()
        items, row_of = numbers(np.r_[-1, known]), np.zeros(len(listeners), np.int32)
        row_of[known] = np.arange(1, len(items))
        rows, counts = row_of[plays.values], numbers(np.r_[0, listeners[known]])
        appeal = np.stack([counts, np.r_[0, devotion[known]]], axis=1) / len(plays)

        owners = np.repeat(np.arange(len(plays), dtype=np.int32), plays.lengths)
        places = csr_array((np.ones(len(rows), np.bool_), rows, np.arange(len(rows) + 1))).tocsc()
        most = min(MOST_LINKS, ALL_LINKS // len(items))
        starts, targets, strengths = _link(
            rows, owners, numbers(places.indptr), numbers(places.indices), counts, most
        )
        vectors = _embed(rows, plays.lengths, len(items), seed)
        lengths = np.linalg.norm(vectors, axis=1)
        codes = np.rint(127 * vectors / np.maximum(lengths, 1e-20)[:, None]).astype(np.int8)
        links = Links(starts, items[targets], strengths)
        return cls(items, counts, appeal.astype(np.float32), links, codes, lengths)

    def rows(self, items: Numbers) -> Numbers:
        """The row of each item, which is 0 for one that the fit did not keep or is older than."""
        return self._row_of.take(items, mode="clip")

    @cached_property
    def listeners_by_number(self) -> Numbers:
        return self.listeners[self._row_of]

    @cached_property
    def famous_vectors(self) -> NDArray[np.int8]:
        """(FACTORS, at most FAMOUS) from row 1 on, laid out so that many are compared at once."""
        return np.ascontiguousarray(self.vectors[1:FAMOUS].T)

    @cached_property
    def _row_of(self) -> Numbers:
        row_of = np.zeros(self.items.max() + 2, np.int32)
        row_of[self.items[1:]] = np.arange(1, len(self.items))
        return row_of


@njit(cache=True, nogil=True)
def _count_listeners(items: Numbers, lengths: Numbers) -> tuple[Numbers, Scores]:
    size = items.max() + 1 if len(items) else 0
    listeners, plays = np.zeros(size, np.int32), np.zeros(size, np.int32)
    devotion, start = np.zeros(size, np.float32), 0
    for length in lengths:
        own, start = items[start : start + length], start + length
        for item in own:
            plays[item] += 1
        for item in own:
            if plays[item]:
                listeners[item] += 1
                devotion[item] += np.log2(1 + plays[item])
                plays[item] = 0
    return listeners, devotion


@njit(cache=True, nogil=True)
def _link(
    rows: Numbers, owners: Numbers, starts: Numbers, places: Numbers, listeners: Numbers, most: int
) -> tuple[Numbers, Numbers, Scores]:
    """For each item, those that several listeners played around it. Each listener votes once.

    `places[starts[item] : starts[item + 1]]` says where in `rows` an item was played.
    """
    items = len(listeners)
    ends, targets = np.zeros(items + 1, np.int32), np.empty(items * most, np.int32)
    strengths = np.empty(items * most, np.float32)
    total, vote = np.zeros(items, np.float32), np.zeros(items, np.float32)
    voters, last_voter = np.zeros(items, np.int32), np.full(items, -1, np.int32)
    met = np.empty(items, np.int32)
    for item in range(1, items):
        found, owner, asked, owners_asked = 0, -1, 0, 0
        for place in places[starts[item] : starts[item + 1]]:
            if owners[place] != owner:
                if owners_asked == MOST_LISTENERS_ASKED:
                    break
                owner, asked, owners_asked = owners[place], 0, owners_asked + 1
            asked += 1
            if asked > MOST_ASKED:
                continue
            for near in range(max(place - REACH, 0), min(place + REACH + 1, len(rows))):
                other = rows[near]
                if other == 0 or other == item or owners[near] != owner:
                    continue
                if last_voter[other] != owner:
                    met[found] = other
                    found += voters[other] == 0
                    voters[other] += 1
                    last_voter[other], vote[other] = owner, 0
                closeness = (5 if near > place else 2) / (4 + abs(near - place))
                if closeness > vote[other]:
                    total[other] += closeness - vote[other]
                    vote[other] = closeness
        end = start = ends[item]
        for other in met[:found]:
            if voters[other] >= LEAST_LISTENERS:
                # The strongest so far are kept in order, by insertion.
                strength = total[other] / (owners_asked + 2)
                if end < start + most or strength > strengths[end - 1]:
                    end = min(end + 1, start + most)
                    link = end - 1
                    while link > start and strengths[link - 1] < strength:
                        targets[link], strengths[link] = targets[link - 1], strengths[link - 1]
                        link -= 1
                    targets[link], strengths[link] = other, strength
            total[other], voters[other], last_voter[other] = 0, 0, -1
        ends[item + 1] = end
    return ends, targets[: ends[-1]].copy(), strengths[: ends[-1]].copy()


def _embed(rows: Numbers, lengths: Numbers, items: int, seed: int) -> Scores:
    """(items, FACTORS) by a randomised SVD of which stretches of listening held which items."""
    stretches = -(-lengths // STRETCH)
    place = np.arange(len(rows)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    starts = np.r_[np.flatnonzero(place % STRETCH == 0), len(rows)]
    held = csr_array(((rows > 0).astype(np.float32), rows.copy(), starts), (len(starts) - 1, items))
    held.sum_duplicates()
    held.eliminate_zeros()
    # Neither a famous item nor a listener with a long log may take the factors for themselves.
    sizes = np.diff(held.indptr)
    say = np.repeat(stretches, stretches) ** -0.25 / np.sqrt(sizes + 10.0)
    rarity = (np.bincount(held.indices, minlength=items) + 2.0) ** -0.25
    held.data = (np.repeat(say, sizes) * rarity[held.indices]).astype(np.float32)

    basis = np.random.default_rng(seed).standard_normal((held.shape[0], FACTORS), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(np.asarray(held @ (held.T @ basis)))[0]
    vectors = np.zeros((items, FACTORS), np.float32)
    vectors[:, : basis.shape[1]] = np.asarray(held.T @ basis)
    return vectors
