"""Which kind of track is due, so that the mix holds however few are asked for at a time."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

Slot = Literal["familiar", "new", "long-tail", "local"]

MOST_OWED = 3.0  # tracks; a kind that could not be served catches up by no more than this
CYCLE = 100  # tracks, after which a mix of whole percents begins again


@dataclass(frozen=True, slots=True)
class Shares:
    familiar: float = 0.5  # of the tracks that are not local
    long_tail: float = 0.05
    local: float = 0.2

    def by_slot(self) -> dict[Slot, float]:
        """Local tracks get their share first, then the long tail. New artists get what is left.

        >>> Shares(familiar=0.5, long_tail=0.25, local=0.25).by_slot()
        {'familiar': 0.375, 'new': 0.125, 'long-tail': 0.25, 'local': 0.25}
        """
        long_tail = min(self.long_tail, 1 - self.local)
        rest = 1 - self.local - long_tail
        familiar = min(self.familiar * (1 - self.local), rest)
        return {
            "familiar": familiar,
            "new": rest - familiar,
            "long-tail": long_tail,
            "local": self.local,
        }


class Mix:
    """Each track adds its share to what every kind is owed, and takes one from its own kind.

    >>> mix = Mix({"familiar": 0.5, "new": 0.5}, served=["new", "new"])
    >>> mix.due()
    ['familiar', 'new']
    """

    def __init__(self, shares: Mapping[Slot, float], served: Iterable[Slot] = ()) -> None:
        self._shares = {slot: share for slot, share in shares.items() if share > 1e-9}
        self._owed = dict(self._shares)
        for slot in served:
            self.serve(slot)

    @property
    def slots(self) -> list[Slot]:
        return list(self._shares)

    def due(self) -> list[Slot]:
        """The kinds that are owed a track, the most owed first."""
        owed = dict(self._owed)
        if "new" in owed:  # it takes every place that no other kind is owed half of
            owed["new"] = max(owed["new"], 0.499)
        return sorted((slot for slot in owed if owed[slot] > 1e-9), key=lambda slot: -owed[slot])

    def serve(self, served: Slot) -> None:
        owed = self._owed
        for slot, share in self._shares.items():
            owing = owed[slot] + share - (slot == served)
            owed[slot] = -1 if owing < -1 else MOST_OWED if owing > MOST_OWED else owing

    def pass_by(self, tracks: int) -> None:
        """Move on as if so many tracks had each been of the kind that was due."""
        for _ in range(tracks % CYCLE):
            self.serve(next(iter(self.due()), "new"))
