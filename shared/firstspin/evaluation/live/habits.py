"""How a listener tends to skip. It tells the skip alarm what to expect of their next track.

One listener skips a track in thirty and another two in three, and skips come in runs. So each
track is given a situation, which is judged only against earlier tracks in the same one.
"""

import math

import msgspec

USUAL_SKIPS = 0.3  # assumed of a listener until their own tracks say otherwise
ASSUMED_TRACKS = 3  # the weight of that assumption
REMEMBERED_TRACKS = 500
MOOD_STEP = 0.4  # the weight of the latest track in the mood
KNOWN_AFTER = 20  # tracks

HABIT_LEVELS, MOOD_LEVELS = 8, 3
SITUATIONS = HABIT_LEVELS * MOOD_LEVELS * 2 * 2


class Habit(msgspec.Struct, array_like=True, gc=False):
    """
    >>> habit = Habit()
    >>> for _ in range(4):
    ...     habit.learn(skipped=True)
    >>> round(habit.skips, 2), round(habit.mood, 2)
    (0.7, 0.91)
    """

    tracks: int = 0  # up to REMEMBERED_TRACKS
    skips: float = USUAL_SKIPS  # the share of those that were skipped
    mood: float = USUAL_SKIPS  # the same, of the last few tracks
    skipped_last: bool = False

    def situation(self) -> int:
        """A number shared by listeners who are about as likely to skip their next track.

        It is below SITUATIONS, and its remainder by HABIT_LEVELS is the level of `skips`.
        """
        moment = 4 * _level(self.mood, MOOD_LEVELS)
        moment += 2 * (self.tracks >= KNOWN_AFTER) + self.skipped_last
        return moment * HABIT_LEVELS + _level(self.skips, HABIT_LEVELS)

    def learn(self, skipped: bool) -> None:
        self.tracks = min(self.tracks + 1, REMEMBERED_TRACKS)
        self.skips += (skipped - self.skips) / (self.tracks + ASSUMED_TRACKS)
        self.mood += (skipped - self.mood) * MOOD_STEP
        self.skipped_last = skipped


def _level(share: float, levels: int) -> int:
    # Levels are closer together near zero, where a small difference matters most.
    return min(int(math.sqrt(share) * levels), levels - 1)
