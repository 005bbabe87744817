"""Tells "the radio got worse" from "other people are listening".

The share played through falls in both cases. So earlier tracks give the chance of a skip in each
situation (see habits.py), and the latest tracks are compared with what those chances predict.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy import stats

from firstspin.evaluation.live.habits import HABIT_LEVELS, SITUATIONS
from firstspin.evaluation.live.windows import BUCKETS, Verdict

# A span of latest tracks, and the least loss in it that is worth an alarm. A sharp fall shows in
# few tracks, and a slight one needs many.
SPANS = {1_500: 0.07, 5_000: 0.045, 20_000: 0.03}
LOOK_EVERY = 250  # tracks; every look is a chance of a false alarm
SIGNIFICANCE = 1e-5
FEWEST_IN_A_SITUATION = 30  # earlier tracks, to learn its chance from
FEWEST_LISTENERS = 10
LONG_SESSION = 30  # tracks; each of a listener's tracks counts for less beyond it
# When the audience's habits predict more skips, this share of that rise is allowed on top.
UNSEEN_HABIT = 0.5
RARE_SKIPS = 0.05  # keeps a skip's weight finite where none was expected


class SkipAlarm(Struct):
    verdict: Verdict = "no-data"
    play_ratio: float | None = None  # tracks played through, over those expected of these listeners


class Tracks(NamedTuple):
    """Columns with a row for each track, oldest first."""

    bucket: NDArray[np.intp]  # stands for the listener
    situation: NDArray[np.intp]
    skipped: NDArray[np.float64]

    def part(self, start: int, stop: int) -> "Tracks":
        return Tracks._make(column[start:stop] for column in self)


def detect(tracks: Tracks) -> SkipAlarm:
    """Whether the latest tracks are skipped more than those before them were."""
    end = len(tracks.skipped) // LOOK_EVERY * LOOK_EVERY
    found = SkipAlarm()
    for span, worrying_loss in SPANS.items():
        if end < 2 * span:
            break
        latest, before = tracks.part(end - span, end), tracks.part(0, end - span)
        if measured := _loss(latest, before):
            loss, chance = measured
            if chance < SIGNIFICANCE and loss > worrying_loss + _allowance(latest, before):
                return SkipAlarm("drifting", 1 - loss)
            if found.verdict == "no-data":
                found = SkipAlarm("steady", 1 - loss)
    return found


def _allowance(latest: Tracks, before: Tracks) -> float:
    """The loss that a change of audience may explain.

    A short history shows only part of a habit. So when more skippers are listening, they skip even
    more than their situations predict.
    """
    levels = before.situation % HABIT_LEVELS
    seen = np.bincount(levels, minlength=HABIT_LEVELS)
    chances = np.bincount(levels, before.skipped, HABIT_LEVELS) / np.maximum(seen, 1)
    rise = chances[latest.situation % HABIT_LEVELS].mean() - before.skipped.mean()
    return UNSEEN_HABIT * max(float(rise), 0)


def _loss(latest: Tracks, before: Tracks) -> tuple[float, float] | None:
    """The share of the expected plays that were skipped instead, and its p-value."""
    seen = np.bincount(before.situation, minlength=SITUATIONS)
    chances = np.bincount(before.situation, before.skipped, SITUATIONS) / np.maximum(seen, 1)

    # A skip says most where it was least expected, and no listener may outweigh the rest.
    of_situation = (seen >= FEWEST_IN_A_SITUATION) / (chances + RARE_SKIPS)
    of_listener = np.maximum(np.bincount(latest.bucket, minlength=BUCKETS), LONG_SESSION) ** -0.5
    weights = of_situation[latest.situation] * of_listener[latest.bucket]
    chance = chances[latest.situation]
    expected = np.bincount(latest.bucket, weights * (1 - chance))
    lost = np.bincount(latest.bucket, weights * (latest.skipped - chance))[expected > 0]
    expected = expected[expected > 0]
    if len(expected) < FEWEST_LISTENERS:
        return None
    loss = lost.sum() / expected.sum()

    # One listener's tracks are alike, so the error is found by leaving out each listener in turn.
    without_each = (lost.sum() - lost) / (expected.sum() - expected)
    variance = without_each.var() * (len(expected) - 1)
    # The chances are uncertain too, by as much as the earlier listeners differed.
    influence = np.bincount(latest.situation, weights, SITUATIONS) / np.maximum(seen, 1)
    surprises = influence[before.situation] * (before.skipped - chances[before.situation])
    variance += np.square(np.bincount(before.bucket, surprises) / expected.sum()).sum()

    error = max(np.sqrt(variance), np.finfo(np.float32).eps)  # it is 0 if everyone acts alike
    return float(loss), float(stats.t.sf(loss / error, len(expected) - 1))
