"""Artists' numbers and names, and their tracks."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import filterfalse
from typing import NamedTuple

import msgspec

from firstspin.catalog import ArtistRef
from firstspin.listens import Text
from firstspin.preferences import identity, mark, tidy
from firstspin.store import Database, key

ARTISTS_A_CALL = 500
MOST_CACHED_NAMES = 200_000


class Artist(NamedTuple):
    name: str
    operator_id: str | None


class Track(NamedTuple):
    title: str
    operator_id: str
    identity: str
    stored: str
    digest: int

    @staticmethod
    @lru_cache(maxsize=1 << 16)
    def of(title: Text | None, operator_id: Text | None) -> "Track | None":
        title, operator_id = (tidy(str(t)) if t is not None else "" for t in (title, operator_id))
        if not (title or operator_id):
            return None
        known_as = identity(title, operator_id)
        digest = mark(known_as) % 2**16  # it only has to tell one artist's tracks apart
        return Track(title, operator_id, known_as, f"{title}\0{operator_id}", digest)


class NamedArtists(dict[tuple[Text, Text | None], tuple[int, str]]):
    """(name, id) -> (place among these artists, identity). Asking for an artist adds it."""

    def __missing__(self, artist: tuple[Text, Text | None]) -> tuple[int, str]:
        found = self[artist] = (len(self), _as_stored(*artist)[0])
        return found

    async def numbers(self, database: Database) -> list[str]:
        """Each artist's number, as text, by place. New artists are numbered in this order."""
        identities, numbers = [known_as for _, known_as in self.values()], []
        for start in range(0, len(identities), ARTISTS_A_CALL):
            asked = identities[start : start + ARTISTS_A_CALL]
            numbers += await database.command("HMGET", key("artists"), *asked)
        new = [(place, _as_stored(*ref)) for place, ref in enumerate(self) if not numbers[place]]
        for start in range(0, len(new), ARTISTS_A_CALL):
            places, artists = zip(*new[start : start + ARTISTS_A_CALL], strict=True)
            added = await database.call("number_artists", msgspec.msgpack.encode(artists))
            for place, number in zip(places, added.split(), strict=True):
                numbers[place] = number
        return [number.decode() for number in numbers]


async def artist_numbers(database: Database, artists: Iterable[ArtistRef]) -> list[str]:
    named = NamedArtists()
    places = [named[each.artist, each.artist_id][0] for each in artists]
    numbers = await named.numbers(database)
    return [numbers[place] for place in places]


@lru_cache(maxsize=1 << 16)
def _as_stored(name: Text, operator_id: Text | None) -> tuple[str, str, str, str]:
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

    async def knows(self, artist: ArtistRef) -> bool:
        known_as, by_name, _, _ = _as_stored(artist.artist, artist.artist_id)
        return any(await self._database.command("HMGET", key("artists"), known_as, by_name))

    async def of(self, numbers: Iterable[int]) -> dict[int, Artist]:
        """A mapping that has at least these artists."""
        if len(self._known) > MOST_CACHED_NAMES:
            self.forget()
        known = self._known
        if missing := set(filterfalse(known.__contains__, numbers)):
            names, ids = await self._database.call("describe_artists", *missing)
            for number, name, operator_id in zip(missing, names, ids, strict=True):
                known[number] = Artist(name.decode(), operator_id and operator_id.decode())
        return known
