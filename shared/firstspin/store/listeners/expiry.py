"""Takes old listens out of the logs. Their plays stay counted."""

import numpy as np

from firstspin.store import Database
from firstspin.store.listeners import chunks, marks
from firstspin.store.listeners.editing import Edit, Records
from firstspin.store.listeners.records import CHUNKS, TAIL, Record


async def expire_listens(database: Database, days: float, now: float) -> None:
    """Remove the listens that are older than so many days, and their marks.

    A repeat of one could then not be told, so its user takes no more reports from before then.
    """
    records, horizon = Records(database), (now - 86_400 * days) // 1  # marks know whole seconds

    async def change(edit: Edit) -> None:
        due = [record for record in edit.records if _has_rows_before(record, horizon)]
        old_chunks = {record: chunks.fields_between(record, 0, horizon) for record in due}
        await edit.read_more({each: old_chunks[each] + marks.all_fields(each) for each in due})
        for record in due:
            rows, own_marks = chunks.rows_of(record, old_chunks[record]), marks.all_marks(record)
            chunks.replace(record, old_chunks[record], rows[rows["time"] >= horizon])
            if (is_old := own_marks["second"] < horizon).any():
                marks.replace(record, own_marks[~is_old])
            # Not the horizon itself, which a wrong clock may have put far ahead.
            newest_gone = rows["time"][rows["time"] < horizon].max()
            record.own.expired_before = max(record.own.expired_before, float(newest_gone // 1 + 1))
            edit.news(record).erased(now)

    async for users in records.everyone():
        await records.edit(users, [TAIL, CHUNKS], change, is_answered=False)


def _has_rows_before(record: Record, horizon: float) -> bool:
    times = (chunks.tail_of(record)["time"], chunks.chunks_of(record)["first"])
    return any(np.any(each < horizon) for each in times)
