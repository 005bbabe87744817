"""Takes erased users out of the monitor. Scores and the radio's tracks name nobody, and stay."""

from collections.abc import Sequence

from firstspin.events import UserDeleted
from firstspin.store import Database, keys
from firstspin.store.aof import note_erasure
from firstspin.store.monitor.lists import LISTS_A_CALL, ListId
from firstspin.store.monitor.state import NEW_EDITION
from firstspin.store.packing import as_field
from firstspin.store.transactions import Transaction


async def erase(database: Database, erased: Sequence[UserDeleted], now: float) -> None:
    # From here on every write sees that they are gone, so nothing is added behind the removal.
    # Deleting a field that is not there makes a full Redis allow the rest.
    await database.write(Transaction(("HDEL", keys.MONITOR_STATE.key(), ""), NEW_EDITION))
    for start in range(0, len(erased), LISTS_A_CALL):
        page = erased[start : start + LISTS_A_CALL]
        fields = await database.read(
            *(("HKEYS", keys.MONITOR_LISTS.key(each.user)) for each in page)
        )
        removal = Transaction()
        for each, own in zip(page, fields, strict=True):
            for field in own:
                removal.commands += ListId.parse(b"%s %s" % (field, each.user.encode())).dropping()
            if each.number is not None:
                removal.add("DEL", keys.MONITOR_OUTCOMES.key(each.number))
                removal.add("HDEL", keys.MONITOR_HABITS.key(), as_field(each.number))
        if removal.commands:
            await database.write(removal)
            await database.write(Transaction(*note_erasure(now)))
