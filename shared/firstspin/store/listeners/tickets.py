"""A listener's tickets. They are one field, so two players cannot both add to what they read."""

from firstspin.store.listeners.editing import Edit, Records
from firstspin.store.listeners.records import TICKETS


async def replace_tickets(
    records: Records, user: str, before: bytes, after: bytes, now: float
) -> bool:
    """False, with nothing stored, if they are no longer as before. It signs up an unknown user."""

    async def change(edit: Edit) -> bool:
        if edit.record[TICKETS] != before:
            return False
        await edit.sign_up(edit.records, now)
        edit.record[TICKETS] = after
        return True

    return await records.edit_one(user, [TICKETS], change)
