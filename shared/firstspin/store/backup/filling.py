"""Fills an empty store. Until that is done, the services refuse reads and writes with the cause."""

from collections import defaultdict
from collections.abc import Iterable
from secrets import token_hex

from firstspin.errors import InputError
from firstspin.events import AVATAR_UPLOADED, AvatarUploaded
from firstspin.store import Database, keys
from firstspin.store.backup.exporting import keys_of
from firstspin.store.catalog.tracks import JOURNAL as TRACKS_JOURNAL
from firstspin.store.listeners.editing import USERS_A_PAGE, Records
from firstspin.store.listeners.news import FANS_JOURNAL, INDEX_JOURNAL, SHARED_FIELDS, News
from firstspin.store.transactions import Command, Transaction
from firstspin.store.transport.topics import Outgoing

BYTES_A_WRITE = 1 << 20
COMMANDS_A_WRITE = 2_000


_DERIVED_COUNTERS = ("listeners", "pictured", "pending")


class Filling:
    """One attempt. A later one takes over from it, and begins by removing what it wrote."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._claim = token_hex(8)
        self._waiting: defaultdict[str, list[Command]] = defaultdict(list)
        self._bytes = self._commands = 0

    async def begin(self) -> bool:
        """False, with nothing changed, if the store has data."""
        database, meta = self.database, keys.META.key()
        claiming = Transaction(("HSET", meta, "importing", self._claim))
        if await database.command("HEXISTS", meta, "importing"):
            claiming.only_if(1, "HEXISTS", meta, "importing")
        elif await database.command("HEXISTS", keys.CATALOG_STATE.key(), "artists"):
            return False
        else:
            claiming.only_if("", "HGET", keys.SWITCHES.key(), "users")
        if await database.write(claiming) == [None]:
            return False
        await database.write(
            *(Transaction(("SET", keys.CLAIM.key_in(place), self._claim)) for place in keys.PLACES)
        )
        for bucket in keys.BUCKET.each():
            await self.write([("HSET", bucket, "importing", 1), ("HINCRBY", bucket, "edition", 1)])
        await self.write([("HDEL", meta, *_DERIVED_COUNTERS)])
        await self.clear(keys.PREFIX)
        return True

    async def clear(self, beginning: str) -> None:
        """Remove the data under the keys that begin so. Erasures stay in force."""
        await self.flush()
        async for key in self.database.scan(f"{beginning}*"):
            family = keys.family_of(key)
            is_data = family and family.role is not keys.LOCAL and family is not keys.ERASURES
            if is_data or family is keys.OLD_EXPORT:
                await self.write([("UNLINK", key)])
        await self.flush()

    async def write(self, commands: Iterable[Command]) -> None:
        """They are sent in order, once enough have gathered or at `flush`."""
        for command in commands:
            self._waiting[keys.place_of(command[1])].append(command)
            self._bytes += sum(len(word) if isinstance(word, bytes) else 8 for word in command)
            self._commands += 1
            if self._bytes >= BYTES_A_WRITE or self._commands >= COMMANDS_A_WRITE:
                await self.flush()

    async def flush(self) -> None:
        writes = [
            Transaction(*commands).only_if(self._claim, "GET", keys.CLAIM.key_in(place))
            for place, commands in self._waiting.items()
        ]
        self._waiting.clear()
        self._bytes = self._commands = 0
        if writes and None in await self.database.write(*writes):
            raise InputError("Another import has taken over.")

    async def finish(self, *last: Command) -> None:
        """Work out what is derived, and open the store. `last` commits with the opening."""
        await self.flush()
        await self._count_listeners_in()
        for journal in FANS_JOURNAL, INDEX_JOURNAL, TRACKS_JOURNAL:
            await self.write(journal.restart())
        await self.write([("HDEL", keys.CATALOG_STATE.key(), "sweeping")])
        await self.write(("HDEL", bucket, "importing") for bucket in keys.BUCKET.each())
        await self.flush()
        await self.database.confirm()
        opening = Transaction(("HDEL", keys.META.key(), "importing"), *last)
        opening.only_if(self._claim, "HGET", keys.META.key(), "importing")
        if await self.database.commit(opening) == [None]:
            raise InputError("Another import has taken over.")

    async def _count_listeners_in(self) -> None:
        records, like_after = Records(self.database), self.database.settings.like_after
        names = list(map(keys.user_of, await keys_of(self.database, keys.USER)))
        for start in range(0, len(names), USERS_A_PAGE):
            news = News()
            for record in await records.read(names[start : start + USERS_A_PAGE], SHARED_FIELDS):
                if record.account is None:
                    raise ValueError("A listener has no account.")
                news.count_in(record, like_after)
                if record.picture.is_pending:
                    upload = AvatarUploaded(record.name, version=record.picture.uploaded)
                    news.emit(Outgoing(AVATAR_UPLOADED, record.name, upload))
            await self.write(news.commands())
