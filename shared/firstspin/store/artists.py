"""Artists' numbers and names, and their tracks."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

from firstspin.catalog import ArtistRef
from firstspin.listens import Text
from firstspin.preferences import identity, mark, tidy
from firstspin.store import Database, key

MOST_CACHED_NAMES = 200_000


class Artist(NamedTuple):
    name: str
    operator_id: str | None


class Track(NamedTuple):
    title: str
    operator_id: str
    identity: str
    stored: str
    digest: str

    @staticmethod
    def from_stored(stored: bytes) -> "Track | None":
        return Track.of(*stored.decode().split("\0"))

    @staticmethod
    @lru_cache(maxsize=1 << 16)
    def of(title: Text | None, operator_id: Text | None) -> "Track | None":
        title, operator_id = (tidy(str(t)) if t is not None else "" for t in (title, operator_id))
        if not (title or operator_id):
            return None
        known_as = identity(title, operator_id)
        digest = str(mark(known_as) % 2**31)
        return Track(title, operator_id, known_as, f"{title}\0{operator_id}", digest)


class ArtistColumns:
    """Distinct artists, as lua/artists.lua takes them."""

    def __init__(self) -> None:
        self.columns: tuple[list[str], ...] = ([], [], [], [])
        self._seen: dict[tuple[Text, Text | None], tuple[int, str]] = {}

    @classmethod
    def of(cls, artists: Iterable[ArtistRef]) -> Self:
        columns = cls()
        for each in artists:
            columns.index_of(each.artist, each.artist_id)
        return columns

    def index_of(self, name: Text, operator_id: Text | None) -> tuple[int, str]:
        """The artist's place in the columns, from 1, and its identity."""
        if found := self._seen.get((name, operator_id)):
            return found
        values = _artist_values(name, operator_id)
        for column, value in zip(self.columns, values, strict=True):
            column.append(value)
        found = self._seen[name, operator_id] = (len(self._seen) + 1, values[0])
        return found


@lru_cache(maxsize=1 << 16)
def _artist_values(name: Text, operator_id: Text | None) -> tuple[str, str, str, str]:
    name, operator_id = tidy(str(name)), "" if operator_id is None else tidy(str(operator_id))
    return identity(name, operator_id), identity(name), name, operator_id


class ArtistNames:
    """Looks artists up by number, and remembers them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: dict[int, Artist] = {}

    def forget(self) -> None:
        self._known = {}

    async def find(self, names: Sequence[str] = (), ids: Sequence[str] = ()) -> list[int]:
        """The numbers of those artists that are known."""
        identities = [*map(identity, names), *(identity("", each) for each in ids if each)]
        if not identities:
            return []
        found = await self._database.command("HMGET", key("artists"), *identities)
        return [int(number) for number in found if number is not None]

    async def of(self, numbers: Sequence[int]) -> dict[int, Artist]:
        """A mapping that has at least these artists."""
        if len(self._known) > MOST_CACHED_NAMES:
            self.forget()
        known = self._known
        if missing := list({number for number in numbers if number not in known}):
            names, ids = await self._database.call("describe_artists", *missing)
            for number, name, operator_id in zip(missing, names, ids, strict=True):
                known[number] = Artist(name.decode(), operator_id and operator_id.decode())
        return known
