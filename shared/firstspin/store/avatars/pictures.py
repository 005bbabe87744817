"""Avatars on their way from pixels to descriptors."""

import numpy as np

from firstspin.arrays import Codes, Pixels
from firstspin.errors import InputError
from firstspin.pictures import SIDE
from firstspin.store import Database, key

PIXELS_SHAPE = (SIDE, SIDE, 3)


def blank_pixels() -> Pixels:
    """For warming kernels up. Read-only like real ones, which numba compiles for apart."""
    return np.frombuffer(bytes(SIDE * SIDE * 3), np.uint8).reshape(PIXELS_SHAPE)


class Avatars:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._call = database.call
        self._settings = database.settings

    async def stage(
        self, user: str, pixels: Pixels, now: float, backfill: bool, reply_to: str = ""
    ) -> int:
        """Queue a picture in place of any that waits, and return its version."""
        version: int = await self._database.commit(
            "stage_avatar", user, pixels.tobytes(), now, int(backfill), reply_to
        )
        return version

    async def staged(self, user: str, version: int) -> Pixels | None:
        """None if the picture has since been described, replaced or erased."""
        pixels = await self._call("staged_avatar", user, version)
        if pixels is None:
            raise InputError("The picture is not in Redis, which may have been restored since.")
        return np.frombuffer(pixels, np.uint8).reshape(PIXELS_SHAPE) if pixels else None

    async def staged_bytes(self) -> int:
        waiting: int = await self._database.command("HLEN", key("pending"))
        return waiting * SIDE * SIDE * 3

    async def save(
        self, user: str, version: int, codes: Codes | None, thumbnail: bytes, backfill: bool
    ) -> None:
        """Store a descriptor, or None for a flat picture, and emit `descriptor-computed`."""
        await self._call(
            "save_avatar",
            user,
            version,
            self._settings.descriptor,
            b"" if codes is None else codes.tobytes(),
            thumbnail,
            self._settings.generic_avatar_users,
            int(backfill),
        )

    async def is_generic(self, codes: Codes) -> bool:
        generic_users = self._settings.generic_avatar_users
        return bool(await self._call("is_generic", codes.tobytes(), generic_users))

    async def remove(self, user: str, now: float) -> None:
        await self._database.commit("remove_avatar", user, now, self._settings.generic_avatar_users)

    async def thumbnail(self, user: str) -> bytes | None:
        jpeg: bytes | None = await self._call("thumbnail", user)
        return jpeg
