"""Erasing a user: their record, and all that the community derived from it."""

from collections.abc import Callable

from msgspec.structs import replace

from firstspin.store import Database
from firstspin.store.listeners.editing import Edit, Records
from firstspin.store.listeners.news import SHARED_FIELDS
from firstspin.store.listeners.records import CLOCK_SLACK_SECONDS, DETAILS, Erasure
from firstspin.store.transport.topics import Outgoing

Announce = Callable[[str, int | None, float], Outgoing]  # from the user, their number and the time


class Eraser:
    def __init__(self, database: Database, announce: Announce) -> None:
        self._records = Records(database)
        self._like_after = database.settings.like_after
        self._announce = announce

    async def erase(self, user: str, at: float, is_repeat: bool = False) -> None:
        """The visitors who were merged into the user go too. Of a visitor, only the name goes.

        A repeat does nothing if Redis knows of that erasure, so the user may have come back.
        """
        at = round(at, 4)  # which the event's JSON keeps exactly
        if not is_repeat:
            await self._undo_merges(user, at)

        async def change(edit: Edit) -> None:
            record, earlier = edit.record, edit.record.erasure
            if is_repeat and at <= earlier.at:
                return
            news, account = edit.news(record), record.account
            if account:
                news.count_out(record, self._like_after)
                news.erased(at)
                edit.delete(record)
            # An earlier erasure's time stays if it is later, unless that clock was plainly wrong.
            latest = at if earlier.at > at + CLOCK_SLACK_SECONDS else max(at, earlier.at)
            active_at = account.active_at if account else earlier.active_at
            edit.leave_tombstone(record, Erasure(latest, active_at))
            news.emit(self._announce(user, account.number if account else None, at))

        await self._records.edit([user], SHARED_FIELDS, change)

    async def _undo_merges(self, user: str, at: float) -> None:
        """First, so that a retry after a crash still finds what is left to do."""
        [record] = await self._records.read([user], [DETAILS])
        for visitor in await self._records.read(record.details.visitors, ()):
            if visitor.heir == user:
                await self.erase(visitor.name, at)

        async def forget_the_name(edit: Edit) -> None:
            if user in (details := edit.record.details).visitors:
                others = [name for name in details.visitors if name != user]
                edit.record.details = replace(details, visitors=others)

        if record.heir:
            await self._records.edit([record.heir], [DETAILS], forget_the_name, is_answered=False)
