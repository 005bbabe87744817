"""Scrobblers' tokens: at most one for each user, kept only as a digest."""

from hashlib import sha256
from uuid import uuid4

import msgspec

from firstspin.store import Database, keys
from firstspin.store.listeners.editing import Edit, Records
from firstspin.store.listeners.records import DETAILS


class Holder(msgspec.Struct):
    user: str
    issued_at: float


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._records = Records(database)

    async def issue(self, user: str, now: float) -> str:
        """A new token, which replaces the user's last. An unknown user is created."""
        token = str(uuid4())  # the shape of ListenBrainz's own, which a scrobbler may expect

        async def change(edit: Edit) -> None:
            await edit.sign_up(edit.records, now)
            _set_token(edit, token_digest(token), now)

        await self._records.edit_one(user, [DETAILS], change)
        return token

    async def revoke(self, user: str) -> bool:
        """False if the user had no token."""

        async def change(edit: Edit) -> bool:
            if had_token := edit.record.details.token is not None:
                _set_token(edit, None, 0)
            return had_token

        return await self._records.edit_one(user, [DETAILS], change)

    async def user_of(self, token: str) -> str | None:
        digest = token_digest(token)
        if not (name := await self._database.command("HGET", keys.TOKENS.key(), digest)):
            return None
        # The record has the last word, so a token is dead as soon as its user is erased.
        [record] = await self._records.read([name.decode()], [DETAILS])
        return record.name if record.details.token == digest else None

    async def holders(self) -> list[Holder]:
        """By name."""
        issued: dict[str, float] = {}
        async for page in self._database.scan_hash(keys.TOKENS.key()):
            records = await self._records.read({name.decode() for name in page.values()}, [DETAILS])
            issued |= {each.name: each.details.token_at for each in records if each.details.token}
        return [Holder(*each) for each in sorted(issued.items())]


def token_digest(token: str) -> str:
    # A token is 122 random bits, so it needs neither salt nor a slow hash.
    return sha256(token.encode()).hexdigest()


def _set_token(edit: Edit, digest: str | None, now: float) -> None:
    record, before = edit.record, edit.record.details
    record.details = msgspec.structs.replace(before, token=digest, token_at=now)
    edit.news(record).details_changed(record, before)
