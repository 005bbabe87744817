"""What the crowd plays in the company of a listener's own tracks, or of their artists."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.arrays import Numbers, Scores
from firstspin.models.ranking import best_first
from firstspin.models.tracks.crowd import FACTORS, Crowd
from firstspin.models.tracks.history import Memory, Signal

MOST_SOURCES = 40  # of the listener's items, whose links are followed
MOST_IN_PROFILE = 400  # of their latest items, whose vectors are summed
HITS = 200
SPANS = 3  # the listener's last few plays, their recent ones, and their long run
CROWD_SIGNALS = 3 * SPANS + 2


@dataclass(frozen=True, eq=False, slots=True)
class Company:
    crowd: Crowd
    linked: Scores  # (slots, SPANS) the strength of the links that lead to each
    sources: Numbers  # (slots,)
    profile: Scores  # (SPANS, factors) unit vectors
    # (2, SPANS) how famous the listener's own items are, and how well links foretell them.
    coherence: Scores

    @classmethod
    def of(cls, memory: Memory, crowd: Crowd) -> Self:
        """The items that links lead to are given slots in the memory."""
        rows = crowd.rows(memory.slots.items[: len(memory.signals)])
        weights, weight, profile = _weigh(memory.signals, rows, crowd.vectors)
        own = best_first(weight, MOST_SOURCES)
        links = crowd.links
        origins, targets, strengths = _follow(
            links.starts, links.targets, links.strengths, rows, own
        )
        slots = memory.slots.add(targets)
        linked, sources = _gather(slots, origins, strengths, weights, len(memory.slots))
        return cls(crowd, linked, sources, profile, _cohere(weights, rows, crowd.appeal, linked))

    def signals(self, slots: Numbers, items: Numbers) -> Scores:
        """(items, CROWD_SIGNALS) appeal, links, likeness, and likeness with fame."""
        crowd = self.crowd
        signals: Scores = _signals(
            slots,
            crowd.rows(items),
            self.linked,
            self.profile,
            crowd.appeal,
            crowd.vectors,
            crowd.lengths,
        )
        return signals

    def hits(self) -> tuple[Numbers, Scores]:
        """The much played items that suit the listener best, and how well, up to 1."""
        suiting = _suiting(self.crowd.famous_vectors, self.crowd.appeal[1:], self.profile)
        best = best_first(suiting, HITS)
        return self.crowd.items[1:][best], suiting[best]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _weigh(
    signals: Scores, rows: Numbers, vectors: NDArray[np.int8]
) -> tuple[Scores, Scores, Scores]:
    """(own, SPANS) each item's weight in each span, (own,) in all, and the spans' profiles."""
    weights, weight = np.zeros((len(rows), SPANS), np.float32), np.zeros(len(rows), np.float32)
    profile = np.zeros((SPANS, FACTORS), np.float32)
    for slot, row in enumerate(rows):
        if row == 0:
            continue
        own = signals[slot]
        weights[slot, 0] = own[Signal.LAST_FEW.value] + own[Signal.RECENT_SKIPS.value] / 4
        weights[slot, 1] = (own[Signal.RECENT.value] + own[Signal.LATELY.value]) / 2
        weights[slot, 2] = own[Signal.ACTIVATION.value] + own[Signal.SKIP_ACTIVATION.value] / 4
        weight[slot] = weights[slot, 0] + weights[slot, 1] + 2 * weights[slot, 2]
        if slot < MOST_IN_PROFILE:
            last, recent, long_run = weights[slot, 0], weights[slot, 1], np.sqrt(weights[slot, 2])
            for f in range(FACTORS):
                value = np.float32(vectors[row, f])
                profile[0, f] += last * value
                profile[1, f] += recent * value
                profile[2, f] += long_run * value
    for span in range(SPANS):
        squares = np.float32(1e-12)
        for f in range(FACTORS):
            squares += profile[span, f] ** 2
        for f in range(FACTORS):
            profile[span, f] /= np.sqrt(squares)
    return weights, weight, profile


@njit(cache=True, nogil=True)
def _follow(
    starts: Numbers, targets: Numbers, strengths: Scores, rows: Numbers, own: NDArray[np.intp]
) -> tuple[Numbers, Numbers, Scores]:
    """Every link from these slots: the slot that it leaves, its target and its strength."""
    count = 0
    for slot in own:
        count += starts[rows[slot] + 1] - starts[rows[slot]]
    origins, reached = np.empty(count, np.int32), np.empty(count, np.int32)
    strength, count = np.empty(count, np.float32), 0
    for slot in own:
        for link in range(starts[rows[slot]], starts[rows[slot] + 1]):
            origins[count], reached[count], strength[count] = slot, targets[link], strengths[link]
            count += 1
    return origins, reached, strength


@njit(cache=True, nogil=True, fastmath=True)
def _gather(
    slots: Numbers, origins: Numbers, strengths: Scores, weights: Scores, count: int
) -> tuple[Scores, Numbers]:
    linked, sources = np.zeros((count, SPANS), np.float32), np.full(count, -1, np.int32)
    most = np.zeros(count, np.float32)
    for link in range(len(slots)):
        slot, origin, given = np.uint32(slots[link]), np.uint32(origins[link]), np.float32(0)
        for span in range(SPANS):
            part = strengths[link] * weights[origin, span]
            linked[slot, span] += part
            given += part
        if given > most[slot]:
            most[slot], sources[slot] = given, origins[link]
    return linked, sources


@njit(cache=True, nogil=True, fastmath=True)
def _cohere(weights: Scores, rows: Numbers, appeal: Scores, linked: Scores) -> Scores:
    coherence = np.zeros((2, SPANS), np.float32)
    for slot, row in enumerate(rows[:MOST_IN_PROFILE]):
        for span in range(SPANS):
            coherence[0, span] += weights[slot, span] * np.sqrt(appeal[row, 0])
            coherence[1, span] += weights[slot, span] * linked[slot, span]
    return coherence


@njit(cache=True, nogil=True, fastmath=True)
def _signals(
    slots: Numbers,
    rows: Numbers,
    linked: Scores,
    profile: Scores,
    appeal: Scores,
    vectors: NDArray[np.int8],
    lengths: Scores,
) -> Scores:
    signals = np.empty((len(slots), CROWD_SIGNALS), np.float32)
    for i, row in enumerate(rows):
        signals[i, 0], signals[i, 1] = appeal[row, 0], appeal[row, 1]
        for span in range(SPANS):
            cosine = np.float32(0)
            for f in range(FACTORS):
                cosine += profile[span, f] * np.float32(vectors[row, f])
            cosine = max(cosine / np.float32(127), np.float32(0))
            signals[i, 2 + span] = linked[slots[i], span] if slots[i] < len(linked) else 0
            signals[i, 2 + SPANS + span] = cosine * cosine
            signals[i, 2 + 2 * SPANS + span] = cosine * lengths[row]
    return signals


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _suiting(vectors: NDArray[np.int8], appeal: Scores, profile: Scores) -> Scores:
    leaning = (profile[0] + profile[1] + profile[2]) / np.float32(127 * SPANS)
    suiting, most = np.zeros(vectors.shape[1], np.float32), np.float32(1e-9)
    for first in range(0, FACTORS, 8):
        for row in range(len(suiting)):
            cosine = suiting[row]
            for f in range(8):
                factor = np.uint32(first + f)
                cosine += leaning[factor] * np.float32(vectors[factor, row])
            suiting[row] = cosine
    for row in range(len(suiting)):
        cosine = max(suiting[row], np.float32(0.1))
        suiting[row] = cosine * cosine * cosine * appeal[row, 0]
        most = max(most, suiting[row])
    suiting *= np.float32(1) / most
    return suiting
