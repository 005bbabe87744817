"""What users say of themselves and of artists."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from itertools import chain
from typing import Literal

import msgspec
import numpy as np

from firstspin.arrays import Numbers
from firstspin.catalog import ArtistRef
from firstspin.store import Database, keys
from firstspin.store.catalog.artists import Artists
from firstspin.store.listeners.editing import Edit, Records
from firstspin.store.listeners.records import DETAILS, OPINION, OPINIONS
from firstspin.store.packing import as_fields
from firstspin.store.transactions import sliced
from firstspin.tracks import NO_ARTIST


class Opinion(IntEnum):
    PICK = 1
    DISLIKE = -1


Change = Literal["add", "remove", "replace"]


class Member(msgspec.Struct):
    user: str
    group: str | None


class Users:
    """`began` is when a request came in. It does not bring back a user who was erased since."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._records = Records(database)
        self._artists = Artists(database)

    async def update(
        self,
        changes: Sequence[tuple[str, Mapping[str, str]]],
        began: float,
        now: float,
        backfill: bool = False,
    ) -> int:
        """Set users' `group` and `city`; '' removes one. An unknown user is created.

        Returns how many were passed over as erased. A backfill's undated news of an erased user
        may well be from before the erasure.
        """
        wanted: dict[str, dict[str, str | None]] = {}
        for user, details in changes:
            wanted.setdefault(user, {}).update({k: v or None for k, v in details.items()})
        gone, moved = set[str](), dict[str, str]()

        async def change(edit: Edit) -> None:
            for record in edit.records:
                is_gone = backfill and not record.account and record.erasure.at
                if is_gone or record.was_erased_during(began, now):
                    gone.add(record.name)
                elif record.heir:
                    moved[record.name] = record.heir
            present = [each for each in edit.records if each.name not in gone and not each.heir]
            await edit.sign_up(present, now)
            for record in present:
                before = record.details
                if (after := msgspec.structs.replace(before, **wanted[record.name])) != before:
                    record.details = after
                    edit.news(record).details_changed(record, before)

        await self._database.check_not_importing()
        await self._records.edit(wanted, [DETAILS], change)
        if forwarded := [(moved[user], details) for user, details in changes if user in moved]:
            await self.update(forwarded, began, now, backfill)
        return len(gone)

    async def set_opinions(
        self,
        user: str,
        opinion: Opinion,
        artists: Sequence[ArtistRef],
        how: Change,
        began: float,
        now: float,
    ) -> None:
        """An artist is picked or disliked, never both: the later word stands."""

        async def change(edit: Edit) -> None:
            record = edit.record
            if record.was_erased_during(began, now) or (how == "remove" and not record.account):
                return
            named = [a for a in await self._artists.number_refs(artists) if a != NO_ARTIST]
            await edit.sign_up([record], now)
            verdicts = dict(np.frombuffer(record[OPINIONS], OPINION).tolist())
            for artist in {"replace": list(verdicts), "remove": named, "add": []}[how]:
                if verdicts.get(artist) == opinion:
                    del verdicts[artist]
            if how != "remove":
                verdicts |= dict.fromkeys(named, opinion)
            record[OPINIONS] = np.array(list(verdicts.items()), OPINION).tobytes()

        await self._records.edit_one(user, [OPINIONS], change)

    async def groups(self, numbers: Numbers) -> list[str | None]:
        replies = await self._database.ask(*sliced("HMGET", keys.GROUPS.key(), as_fields(numbers)))
        return [group and group.decode() for group in chain.from_iterable(replies)]

    async def members(self, numbers: Numbers) -> list[Member]:
        """Those of the users who still exist, in order."""
        names, groups = await self._records.names_of(numbers), await self.groups(numbers)
        return [Member(name, group) for name, group in zip(names, groups, strict=True) if name]
