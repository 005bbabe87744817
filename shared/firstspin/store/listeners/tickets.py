"""A listener's tickets. They are one field, so two players cannot both add to what they read.

No list is made from them, so a change leaves the record's version as it is.
"""

from collections import defaultdict

from firstspin.store.listeners.editing import Edit, Records
from firstspin.store.listeners.reading import Listener
from firstspin.store.listeners.records import ACCOUNT, TICKETS, Record
from firstspin.store.sharing import SharedStep
from firstspin.store.transactions import Transaction


class StoredTickets:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._servers = records.database.servers
        self._commits = defaultdict[str, SharedStep](lambda: SharedStep(records.database.commit))

    async def replace(self, user: str, listener: Listener, tickets: bytes, now: float) -> bool:
        """False if they have changed since the listener was read. An unknown user is signed up."""

        async def sign_up(edit: Edit) -> str:
            await edit.sign_up(edit.records, now)
            return edit.record.name

        name = listener.name or await self._records.edit_one(user, [], sign_up, is_answered=False)
        key = Record(name).key
        change = Transaction(("HSET", key, TICKETS, tickets))
        change.only_if(1, "HEXISTS", key, ACCOUNT).only_if(listener.tickets, "HGET", key, TICKETS)
        [outcome] = await self._commits[self._servers.primary_of(key)](change)
        return outcome is not None
