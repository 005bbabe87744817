"""Users' own details, and erasing them."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Literal

import msgspec

from firstspin.arrays import Numbers
from firstspin.catalog import ArtistRef
from firstspin.store import Database, key
from firstspin.store.artists import artist_numbers
from firstspin.store.neighborhoods import packed


class Opinion(StrEnum):
    PICK = "1"
    DISLIKE = "-1"


Change = Literal["add", "remove", "replace"]


class Member(msgspec.Struct):
    user: str
    group: str | None


class Users:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def update(
        self, changes: Sequence[tuple[str, Mapping[str, str]]], backfill: bool = False
    ) -> None:
        """Set users' `group` and `city`; '' removes one. An unknown user is created."""
        await self._database.commit("update_users", msgspec.msgpack.encode(changes), int(backfill))

    async def set_opinions(
        self, user: str, opinion: Opinion, artists: Sequence[ArtistRef], how: Change
    ) -> None:
        """An artist is picked or disliked, never both: the later word stands."""
        numbers = await artist_numbers(self._database, artists)
        await self._database.commit("set_opinions", user, opinion, how, *numbers)

    async def erase(self, user: str, now: float, is_repeat: bool = False) -> None:
        """A repeat does nothing if Redis knows of that erasure, so the user may have come back."""
        generic_users = self._database.settings.generic_avatar_users
        # In whole tenths of milliseconds, which the event's JSON keeps exactly.
        await self._database.commit(
            "erase_user", user, round(now, 4), generic_users, int(is_repeat)
        )

    async def groups(self, numbers: Numbers) -> list[str | None]:
        fields = numbers.astype("<i4").view("V4").tolist()
        groups = await self._database.command("HMGET", key("groups"), *fields)
        return [group and group.decode() for group in groups]

    async def members(self, numbers: Numbers) -> list[Member]:
        """Those of the users who still exist, in order."""
        names, groups = await self._database.call("describe_users", packed(numbers))
        return [
            Member(name.decode(), group and group.decode())
            for name, group in zip(names, groups, strict=True)
            if name is not None
        ]
