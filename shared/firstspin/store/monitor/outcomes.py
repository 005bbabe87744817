"""Each user's first plays and likes, kept for as long as a list of theirs may need them."""

from collections.abc import Sequence

import numpy as np

from firstspin.arrays import numbers
from firstspin.evaluation.live.windows import OUTCOME
from firstspin.store import Database, keys
from firstspin.store.listeners.editing import Records
from firstspin.store.monitor.state import READ_EDITION, in_edition, keep_latest
from firstspin.store.transactions import Transaction

USERS_A_CALL = 500  # Redis serves nobody else meanwhile
KEPT_OUTCOMES = 3_000  # of one user
UNWATCHED_SECONDS = 120  # outcomes without an open list are kept in case they have overtaken one


def expire_if_unwatched(user: str, number: int) -> Transaction:
    expiry = Transaction(("EXPIRE", keys.MONITOR_OUTCOMES.key(number), UNWATCHED_SECONDS))
    return expiry.only_if(0, "EXISTS", keys.MONITOR_LISTS.key(user))


def forget_before(number: int, outcomes: bytes, at: float) -> Transaction | None:
    """None if there is nothing to forget. It does nothing if the outcomes have changed since."""
    rows, key = np.frombuffer(outcomes, OUTCOME), keys.MONITOR_OUTCOMES.key(number)
    if (kept := rows[rows["time"] >= at].tobytes()) == outcomes:
        return None
    change = ("SET", key, kept, "KEEPTTL") if kept else ("DEL", key)
    return Transaction(change).only_if(outcomes, "GET", key)


class Outcomes:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._records = Records(database)

    async def note(self, outcomes: Sequence[tuple[int, bytes]]) -> None:
        """Append each user's packed outcomes, unless they are erased. A repeat is harmless."""
        for start in range(0, len(outcomes), USERS_A_CALL):
            while not await self._try_to_note(dict(outcomes[start : start + USERS_A_CALL])):
                pass

    async def _try_to_note(self, outcomes: dict[int, bytes]) -> bool:
        # The edition is read before the names, so an erasure in between fails the write.
        appending = in_edition(await self._database.command(*READ_EDITION))
        names = await self._records.names_of(numbers(list(outcomes)))
        users = {number: name for number, name in zip(outcomes, names, strict=True) if name}
        if not users:
            return True
        for number in users:
            appending.add("APPEND", keys.MONITOR_OUTCOMES.key(number), outcomes[number])
        expiries = [expire_if_unwatched(name, number) for number, name in users.items()]
        sizes, *_ = await self._database.write(appending, *expiries)
        for number, size in zip(users, sizes or (), strict=False):
            kept_bytes = KEPT_OUTCOMES * OUTCOME.itemsize
            await keep_latest(self._database, keys.MONITOR_OUTCOMES.key(number), size, kept_bytes)
        return sizes is not None
