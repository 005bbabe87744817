"""Users by picture."""

import math
import secrets
import time
from bisect import bisect_left, insort
from collections.abc import Iterable, KeysView, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from firstspin.arrays import Codes, Numbers, numbers
from firstspin.errors import InputError
from firstspin.neighbors import files
from firstspin.neighbors.graph import Graph
from firstspin.neighbors.scan import LINE, nearest_rows, sketch

MIN_CANDIDATES = 400
MAX_FREE_SHARE = 0.25
UPKEEP_SECONDS = 0.02


class PictureIndex:
    """Finds the users whose codes are nearest by L1. For one thread at a time.

    >>> index = PictureIndex(2)
    >>> index.put(["cy", "bo", "al"], np.array([[0, 0], [9, 9], [9, 9]], np.uint8))
    >>> index.nearest(np.array([8, 8], np.uint8), 2)
    ['al', 'bo']
    >>> index.nearest(np.array([9, 9], np.uint8), 2, exclude="al")
    ['bo', 'cy']

    Each distinct code is one row, however many users hold it. The rows have no gaps: those in
    the graph come first, and the rest are scanned. The graph is built, by `upkeep`, once there
    are `graph_from` rows, and never if `exact` is set.
    """

    def __init__(self, length: int, *, exact: bool = False, graph_from: int | None = None) -> None:
        self.length = length
        self._exact = exact
        self._graph_from = _crossover(length) if graph_from is None else graph_from
        self._seed = secrets.randbits(64)  # so that nobody can craft two codes with one digest
        self._digest_of_user: dict[str, bytes] = {}
        self._row_of_digest: dict[bytes, int] = {}
        self._unused: set[bytes] = set()  # loaded from a file, and not yet claimed by a user
        self._digests: list[bytes] = []  # by row
        self._codes: Codes = np.empty((0, length), np.uint8)  # by row, with room to spare
        self._sketches: Codes = np.empty((0, LINE), np.uint8)
        # By row, a sorted list of the users who have that code. A single user is stored without a
        # list, because a million lists would slow down queries and the garbage collector.
        self._holders: NDArray[np.object_] = np.empty(0, object)
        self._label_of_row = numbers()
        self._row_of_label = numbers()
        self._graph = Graph(length)

    def __len__(self) -> int:
        return len(self._digest_of_user)

    @property
    def users(self) -> KeysView[str]:
        return self._digest_of_user.keys()

    def put(self, users: Sequence[str], codes: Codes) -> None:
        """Add users or replace their codes. `codes` is (users, length)."""
        if len(users) == len(codes) == 0:
            return
        for user, code in zip(users, _checked(codes, len(users), self.length), strict=True):
            digest = xxh3_128_digest(code.data, self._seed)
            if self._digest_of_user.get(user) == digest:
                continue
            if user in self._digest_of_user:
                self.remove([user])
            if digest not in self._row_of_digest:
                self._append(digest, code)
            self._unused.discard(digest)
            row = self._row_of_digest[digest]
            holders = self._holders_of(row)
            insort(holders, user)
            self._holders[row] = holders if len(holders) > 1 else user
            self._digest_of_user[user] = self._digests[row]

    def remove(self, users: Iterable[str]) -> None:
        """Forget these users. Unknown ones are fine."""
        for user in list(users):  # which may be a view of this index's own
            if digest := self._digest_of_user.pop(user, None):
                holders = self._holders_of(self._row_of_digest[digest])
                del holders[bisect_left(holders, user)]
                if not holders:
                    self._drop(digest)

    def nearest(self, code: Codes, k: int, *, exclude: str | None = None) -> list[str]:
        """Up to `k` users, nearest first by exact L1, ties by user id."""
        linked = len(self._graph)
        # In a denser graph, more codes come between the nearest by L2 and the nearest by L1.
        candidates = max(MIN_CANDIDATES, round(k * math.log1p(linked) / 2))
        if not self._unused and linked >= max(self._graph_from, candidates):
            labels = self._graph.propose(_checked(code, self.length), candidates)
            if labels is not None:
                return self._rank(code, k, exclude, self._row_of_label[labels], scan_from=linked)
        return self.nearest_exact(code, k, exclude=exclude)

    def nearest_exact(self, code: Codes, k: int, *, exclude: str | None = None) -> list[str]:
        """What `nearest` aims for, found by scanning every code."""
        return self._rank(code, k, exclude, numbers(), scan_from=0)

    def recall(self, code: Codes, k: int) -> float:
        """The share of the true `k` nearest users that `nearest` finds."""
        truth = set(self.nearest_exact(code, k))
        return len(truth.intersection(self.nearest(code, k))) / len(truth) if truth else 1.0

    def sample_code(self, rng: np.random.Generator) -> Codes:
        """One of the distinct codes, to probe recall with. The index must not be empty."""
        return np.array(self._codes[rng.integers(len(self._digests))])

    @property
    def needs_upkeep(self) -> bool:
        rows = len(self._digests)
        return not self._exact and rows >= self._graph_from and rows > len(self._graph)

    def upkeep(self) -> None:
        """Spend a few hundredths of a second on adding waiting codes to the graph."""
        deadline = time.monotonic() + UPKEEP_SECONDS
        while self.needs_upkeep and time.monotonic() < deadline:
            row = len(self._graph)
            label = self._graph.add(self._codes[row])
            self._label_of_row[row], self._row_of_label[label] = label, row

    def save(self, path: Path) -> None:
        """Write the graph and the codes now in it, atomically. User ids are not written."""
        self.drop_unused()
        linked = len(self._graph)
        files.write(path, self._graph, self._codes[:linked], self._label_of_row[:linked])

    @classmethod
    def load(
        cls, path: Path, length: int, *, exact: bool = False, graph_from: int | None = None
    ) -> Self:
        """An index with a warm graph and no users: `put` them all, then call `drop_unused`."""
        index = cls(length, exact=exact, graph_from=graph_from)
        if not exact:
            graph, codes, labels = files.read(path, length)
            index._reserve(graph.nodes)
            for code in codes:
                index._append(xxh3_128_digest(code.data, index._seed), code)
            index._graph, index._unused = graph, set(index._digests)
            index._label_of_row[: len(labels)] = labels
            index._row_of_label[labels] = np.arange(len(labels))
        return index

    def drop_unused(self) -> None:
        """Forget the loaded codes that no user has claimed."""
        for digest in self._unused:
            self._drop(digest)
        self._unused = set()

    def _rank(
        self, code: Codes, k: int, exclude: str | None, proposed: Numbers, scan_from: int
    ) -> list[str]:
        if k < 1:
            return []
        wanted = min(k, len(self)) + 1  # one may be the excluded user
        rows, distances = nearest_rows(
            self._codes[: len(self._digests)],
            self._sketches,
            _checked(code, self.length).copy(),  # numba would compile again for a read-only array
            wanted + len(self._unused),
            proposed,
            scan_from,
        )
        found: list[tuple[int, str]] = []
        for distance, holders in zip(distances.tolist(), self._holders[rows].tolist(), strict=True):
            if len(found) >= wanted and distance > found[-1][0]:
                break
            if isinstance(holders, str):
                found.append((distance, holders))
            else:
                found.extend(zip(repeat(distance), holders[:wanted]))
        return [user for _, user in sorted(found) if user != exclude][:k]

    def _holders_of(self, row: int) -> list[str]:
        holders = self._holders[row]
        return [holders] if isinstance(holders, str) else holders

    def _reserve(self, rows: int) -> None:
        self._codes = _extended(self._codes, rows)
        self._sketches = _extended(self._sketches, rows)
        self._holders = _extended(self._holders, rows)
        self._label_of_row = _extended(self._label_of_row, rows)
        self._row_of_label = _extended(self._row_of_label, rows)

    def _append(self, digest: bytes, code: Codes) -> None:
        row = len(self._digests)
        if row == len(self._codes):
            self._reserve(2 * row + 1)
        self._codes[row] = code
        self._sketches[row] = sketch(self._codes[row])
        self._row_of_digest[digest] = row
        self._digests.append(digest)
        self._holders[row] = []

    def _drop(self, digest: bytes) -> None:
        gap = self._row_of_digest.pop(digest)
        if gap < len(self._graph):
            self._graph.remove(int(self._label_of_row[gap]))
            last_linked = len(self._graph)
            label = self._label_of_row[last_linked]
            self._label_of_row[gap], self._row_of_label[label] = label, gap
            self._move(last_linked, gap)
            gap = last_linked
            if len(self._graph) < (1 - MAX_FREE_SHARE) * self._graph.nodes:
                self._graph = Graph(self.length)  # hnswlib never shrinks; upkeep builds anew
        self._move(len(self._digests) - 1, gap)
        self._digests.pop()
        self._holders[len(self._digests)] = None

    def _move(self, row: int, gap: int) -> None:
        if row != gap:
            self._codes[gap] = self._codes[row]
            self._sketches[gap] = self._sketches[row]
            self._holders[gap] = self._holders[row]
            self._digests[gap] = self._digests[row]
            self._row_of_digest[self._digests[gap]] = gap


def _crossover(length: int) -> int:
    """About how many codes make the graph faster than the scan; fitted to lengths 256 and 768."""
    return round(500_000 * math.sqrt(256 / length))


def _checked(codes: Codes, *shape: int) -> Codes:
    """The kernels check no bounds, so nothing of another shape may reach them."""
    if codes.dtype != np.uint8 or codes.shape != shape:
        raise InputError(
            f"Expected uint8 codes of shape {shape}, not {codes.dtype} of shape {codes.shape}."
        )
    return np.ascontiguousarray(codes)


def _extended(array: NDArray[Any], rows: int) -> NDArray[Any]:
    longer = np.empty((rows, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
