"""Small numbers for the few tracks or artists that one request is about."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.arrays import Numbers

_EMPTY = -1
_GOLDEN_RATIO = 2_654_435_761  # times 2**32, which scatters consecutive numbers


class Slots:
    """Numbers items in the order in which they come, at a cost that their range does not affect.

    >>> slots = Slots(capacity=8)
    >>> slots.add(np.int32([700, 5, 700])).tolist(), slots.find(np.int32([5, 6])).tolist()
    ([0, 1, 0], [1, -1])
    >>> slots.items.tolist()
    [700, 5]
    """

    def __init__(self, capacity: int) -> None:
        self._items = np.empty(capacity, np.int32)
        self._table = np.full(2 << capacity.bit_length(), _EMPTY, np.int32)
        self._count = 0

    def add(self, items: Numbers) -> Numbers:
        """The slot of each item, which is a new one for an item not met before."""
        if self._count + len(items) > len(self._items):
            self._grow(len(items))
        slots: Numbers
        slots, self._count = _look_up(self._table, self._items, self._count, items, True)
        return slots

    def find(self, items: Numbers) -> Numbers:
        """The slot of each item, or -1."""
        slots: Numbers = _look_up(self._table, self._items, self._count, items, False)[0]
        return slots

    def mask(self, items: Numbers) -> NDArray[np.bool_]:
        """(slots,) which are those of these items."""
        mask = np.zeros(self._count + 1, np.bool_)  # the last is for items that have no slot
        if len(items):
            mask[self.find(items)] = True
        return mask[:-1]

    @property
    def items(self) -> Numbers:
        return self._items[: self._count]

    def __len__(self) -> int:
        return self._count

    def _grow(self, more: int) -> None:
        larger = Slots(2 * (self._count + more))
        larger.add(self.items)
        self._items, self._table = larger._items, larger._table


@njit(cache=True, nogil=True)
def _look_up(
    table: Numbers, known: Numbers, count: int, items: Numbers, may_add: bool
) -> tuple[Numbers, int]:
    slots, last = np.empty(len(items), np.int32), np.uint64(len(table) - 1)
    for i in range(len(items)):
        item = items[i]
        place = (np.uint64(item) * np.uint64(_GOLDEN_RATIO) >> np.uint64(11)) & last
        slot = table[place]
        while slot != _EMPTY and known[np.uint32(slot)] != item:
            place = (place + np.uint64(1)) & last
            slot = table[place]
        if may_add and slot == _EMPTY:
            slot = table[place] = count
            known[np.uint32(count)] = item
            count += 1
        slots[i] = slot
    return slots, count
