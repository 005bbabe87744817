"""Avatars on their way from pixels to descriptors."""

import math
from collections.abc import AsyncIterator, Callable, Collection
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from firstspin.arrays import Codes, Pixels
from firstspin.errors import InputError
from firstspin.pictures import SIDE
from firstspin.store import Database, keys
from firstspin.store.listeners.editing import Edit, Records
from firstspin.store.listeners.news import picture_digest
from firstspin.store.listeners.records import (
    CLOCK_SLACK_SECONDS,
    NEIGHBORHOOD,
    PICTURE,
    PIXELS,
    THUMBNAIL,
    Picture,
    is_overtaken,
)
from firstspin.store.transport.topics import Outgoing

PIXELS_SHAPE = (SIDE, SIDE, 3)

Announce = Callable[[str, int], Outgoing]  # from the user and the picture's version


class Described(NamedTuple):
    version: int
    codes: Codes | None  # None for a flat picture
    thumbnail: bytes


class Outdated(NamedTuple):
    """A picture that another descriptor described."""

    user: str
    version: int
    thumbnail: bytes  # all that is kept of it; may be empty


def blank_pixels() -> Pixels:
    """For warming kernels up. Read-only like real ones, which numba compiles for apart."""
    return np.frombuffer(bytes(SIDE * SIDE * 3), np.uint8).reshape(PIXELS_SHAPE)


async def generic_among(database: Database, digests: Collection[str]) -> set[str]:
    """Those of the pictures that so many users share that they must be default avatars."""
    sharers = await database.ask(*(("SCARD", keys.SHARERS.key(each)) for each in digests))
    most = database.settings.generic_avatar_users
    return {digest for digest, count in zip(digests, sharers, strict=True) if count >= most}


async def is_generic(database: Database, codes: bytes) -> bool:
    return bool(await generic_among(database, [picture_digest(codes)]))


class Avatars:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._records = Records(database)
        self._descriptor = database.settings.descriptor

    async def stage(
        self,
        user: str,
        pixels: Pixels,
        began: float,
        now: float,
        backfill: bool,
        announce: Announce,
    ) -> int | None:
        """Queue a picture in place of any that waits, and return its version.

        None if the user or their picture was deleted since the upload began, or if it is a
        backfill's picture of an erased user.
        """

        async def change(edit: Edit) -> int | None:
            record, before, erasure = edit.record, edit.record.picture, edit.record.erasure
            deletions = (erasure.at, erasure.picture_at, before.removed_at)
            is_gone = backfill and not record.account and erasure.at
            if is_gone or any(is_overtaken(began, at, now) for at in deletions):
                return None
            await edit.sign_up([record], now)
            version = _next_version(before, max(now, record.erased_before(now) + 0.002))
            record[PIXELS] = pixels.tobytes()
            _set_picture(edit, replace(before, uploaded=version))
            edit.news(record).emit(announce(record.name, version))
            return version

        return await self._records.edit_one(user, [PICTURE], change)

    async def staged(self, user: str, version: int) -> Pixels | None:
        """None if the picture has since been described, replaced or erased."""
        record = await self._records.read_one(user, [PICTURE, PIXELS])
        picture = record.picture
        if version == picture.uploaded and record[PIXELS]:
            return np.frombuffer(record[PIXELS], np.uint8).reshape(PIXELS_SHAPE)
        if version > picture.uploaded and not await self._records.was_ever_erased(user):
            raise InputError("The picture is not in Redis, which may have been restored since.")
        return None

    async def staged_bytes(self) -> int:
        waiting = await self._database.command("HGET", keys.META.key(), "pending")
        return int(waiting or 0) * SIDE * SIDE * 3

    async def save(self, user: str, described: Described, now: float, announce: Announce) -> None:
        """Store a descriptor, unless a later picture is there or the picture was deleted since."""
        version, codes, thumbnail = described

        async def change(edit: Edit) -> None:
            record, before = edit.record, edit.record.picture
            # A time that a wrong clock stamped must not shut out all that follows.
            ahead = 1000 * (now + CLOCK_SLACK_SECONDS)
            deletions = (record.erased_before(now), record.erasure.picture_at)
            if version < before.described < ahead or any(
                version <= 1000 * at < ahead for at in deletions
            ):
                return
            await edit.sign_up([record], now)
            is_replaced = before.is_pending and version < before.uploaded
            if not is_replaced:
                record[PIXELS] = b""
            record[THUMBNAIL] = thumbnail
            stored = b"" if codes is None else codes.tobytes()
            uploaded = before.uploaded if is_replaced else version
            _set_picture(edit, Picture(uploaded, version, self._descriptor, stored))
            edit.news(record).emit(announce(record.name, version))

        await self._records.edit_one(user, [PICTURE], change, is_answered=False)

    async def remove(self, user: str, now: float) -> None:
        """Leaves a time, so that an upload which is still under way cannot bring it back."""

        async def change(edit: Edit) -> None:
            record = edit.record
            if not record.account:
                return edit.leave_tombstone(record, replace(record.erasure, picture_at=now))
            version = _next_version(record.picture, now)
            record[PIXELS] = record[THUMBNAIL] = b""
            _set_picture(edit, Picture(version, version, removed_at=now))
            return edit.news(record).erased(now)

        await self._records.edit_one(user, [PICTURE], change)

    async def thumbnail(self, user: str) -> bytes | None:
        return (await self._records.read_one(user, [THUMBNAIL]))[THUMBNAIL] or None

    async def count_outdated(self) -> int:
        counts = await self._database.command("HGETALL", keys.AVATARS.key())
        return sum(int(n) for name, n in counts.items() if name.decode() != self._descriptor)

    async def outdated(self) -> AsyncIterator[Outdated]:
        async for users in self._records.everyone():
            page = await self._records.read(users, [PICTURE])
            stale = [each for each in page if each.picture.descriptor not in ("", self._descriptor)]
            await self._records.read_more(dict.fromkeys(stale, (THUMBNAIL,)))
            for record in stale:
                yield Outdated(record.name, record.picture.described, record[THUMBNAIL])


def _set_picture(edit: Edit, picture: Picture) -> None:
    record, before = edit.record, edit.record.picture
    record.picture = picture
    if picture.codes != before.codes:
        record[NEIGHBORHOOD] = b""
    edit.news(record).picture_changed(record, before)


def _next_version(picture: Picture, now: float) -> int:
    """Later than the user's last, even if the clock has not moved or has gone back."""
    return max(math.ceil(now * 1000), picture.uploaded + 1)
