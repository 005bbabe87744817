"""Scrobblers' tokens: at most one for each user, kept only as a digest."""

from hashlib import sha256
from uuid import uuid4

import msgspec

from firstspin.store import Database


class Holder(msgspec.Struct):
    user: str
    issued_at: float


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def issue(self, user: str, now: float) -> str:
        """A new token, which replaces the user's last. An unknown user is created."""
        token = str(uuid4())  # the shape of ListenBrainz's own, which a scrobbler may expect
        await self._database.commit("issue_token", user, _digest(token), now)
        return token

    async def revoke(self, user: str) -> bool:
        """False if the user had no token."""
        return bool(await self._database.commit("revoke_token", user))

    async def user_of(self, token: str) -> str | None:
        name = await self._database.call("token_user", _digest(token))
        return name.decode() if name else None

    async def holders(self) -> list[Holder]:
        """By name."""
        found: dict[bytes, bytes] = {}
        cursor = b"0"
        while True:
            cursor, page = await self._database.call("token_holders", cursor)
            found.update(page)
            if cursor == b"0":
                return [Holder(name.decode(), float(at)) for name, at in sorted(found.items())]


def _digest(token: str) -> str:
    # A token is 122 random bits, so it needs neither salt nor a slow hash.
    return sha256(token.encode()).hexdigest()
